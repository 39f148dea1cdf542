// Numbers, times and kinds of scan as the page shows them.

const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const dateAndTime = (iso) => DATE_AND_TIME.format(new Date(iso));
export const fixed = (value, digits) => (value == null ? "–" : Number(value.toFixed(digits)).toFixed(digits).replace("-", "−"));
export const signed = (value, digits) => (Number(value.toFixed(digits)) > 0 ? "+" : "") + fixed(value, digits);
export const significant = (value, digits = 4) => (value == null ? "–" : String(Number(value.toPrecision(digits))));
export const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
export const span = ([low, high]) => `${Math.round(low)}–${Math.round(high)} cm⁻¹`;
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;
export const spectra = (count) => counted(count, "spectrum", "spectra");
/** A file's name or an id at the start keeps its letter case. */
export const sentence = (text) => text.replace(/^\p{Ll}(?=[\p{L}']*[,:]?(?: |$))/u, (first) => first.toUpperCase()) + (/[.!?]$/.test(text) ? "" : ".");

/** Rounding must not turn a likely answer into a certain one. */
export function probability(share) {
  return share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : percent(share);
}

export function age(iso) {
  const minutes = Math.floor((Date.now() - new Date(iso)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export const KIND_NAMES = {
  scan: "Scan",
  import: "Import",
  classify: "Sent by a program",
  skipped: "Skipped file",
  reprocess: "Reprocessing",
  live: "Live view",
  calibration: "Calibration",
  drift: "Drift check",
  intensity: "Intensity calibration",
  lamp: "Neon lamp",
  blank: "Substrate blank",
  focus: "Autofocus",
  alignment: "Camera alignment",
  control: "Control",
};
export const kindName = ({ kind, request }) => (kind === "scan" && request.grid ? "Map" : kind === "scan" && request.cells ? "Cells" : (KIND_NAMES[kind] ?? kind));
/** The kinds of scan that measure a specimen. */
export const MEASURED_KINDS = ["scan", "import", "classify"];
export const fieldsText = (fields) => Object.entries(fields ?? {}).map(([name, value]) => `${name}: ${value}`).join(", ");
