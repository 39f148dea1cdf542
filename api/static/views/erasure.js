// Erase a patient who has withdrawn consent.

import { post } from "../lib/api.js";
import { button, el, field, form, nameInput, textOf } from "../lib/dom.js";
import { onStatus, station } from "../lib/events.js";
import { counted, spectra } from "../lib/format.js";
import { menu } from "../components/menu.js";

const STORAGE_KEY = "erasure";

export function erasureMenu() {
  const [patient, again, reason] = Array.from({ length: 3 }, () => nameInput({ required: true }));
  const erase = async () => {
    const erased = await post("erasures", { patient: textOf(patient), reason: textOf(reason) });
    // The page must forget the patient too.
    sessionStorage.clear();
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(erased));
    location.reload();
  };
  const panel = form(
    ".stack",
    erase,
    el("p", "Their ids, fields, classes, spectra and pictures leave the record. ", el("strong", "This cannot be undone.")),
    el("p.hint", "If an upgrade left a backup that holds them in the data folder, it is deleted too."),
    el("div.row.even", field("Id to erase", patient), field("The same id again", again)),
    field("Reason, without the id", reason),
    el("div.row", el("button.danger", "Erase for good")),
  );
  panel.addEventListener("input", () => again.setCustomValidity(textOf(again) === textOf(patient) ? "" : "The two ids differ."));
  panel.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
  const element = menu("Erase a patient", panel);
  element.classList.add("from-right", "last");
  element.hidden = true;
  onStatus(() => (element.hidden = station.session.name !== "owner"));
  return element;
}

/** What the last erasure did and could not reach, until it is dismissed. */
export function erasureReceipt() {
  const erased = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  if (!erased) return null;
  const dismiss = () => {
    sessionStorage.removeItem(STORAGE_KEY);
    receipt.remove();
  };
  const done = `Erased ${counted(erased.specimens, "specimen")}, ${counted(erased.scans, "scan")} and ${spectra(erased.spectra)}.`;
  const deleted = erased.deleted_backups.map((name) => `The upgrade's copy, ${name}, held them, and was deleted.`);
  const receipt = el("div.strip", el("div.grow", el("p", done), [...deleted, ...erased.not_reached].map((text) => el("p.plain", text))), button("", "Dismiss", dismiss));
  return receipt;
}
