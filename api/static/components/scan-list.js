// A page of scans, newest first, with buttons for older and newer ones.

import { get } from "../lib/api.js";
import { button, el, fill, table } from "../lib/dom.js";
import { dateAndTime, kindName, sentence, spectra } from "../lib/format.js";
import { paced } from "../lib/throttle.js";
import { on } from "../lib/events.js";
import { verdictTag } from "./result-card.js";

const PAGE_ITEMS = 50;

export const recordLink = (scan) =>
  el("a.name", { href: `#record/${scan.id}` }, scan.sample ?? scan.request.file ?? scan.request.standard ?? `${kindName(scan)} ${scan.id}`);
export const when = ({ at }) => el("span.nowrap", dateAndTime(at));

export function outcome({ kind, state, labels, refused, done, withdrawn, error, note }) {
  const counts = Object.entries(labels).sort(([, a], [, b]) => b - a);
  const parts = counts.map(([label, count]) => (done > 1 ? `${label} × ${count}` : label));
  if (!parts.length && done > refused) parts.push(`${spectra(done - refused)} answered`);
  return el(
    "span.outcome",
    parts.length > 0 && el("span", parts.join(", ")),
    refused > 0 && el("span.tag.caution", done > 1 ? `Refused × ${refused}` : "Refused"),
    withdrawn && el("span.tag", "Withdrawn"),
    state !== "completed" && el(state === "failed" && kind !== "skipped" ? "span.tag.bad" : "span.tag", kind === "skipped" ? kind : state),
    !done && (error ?? note) && el("span.hint", { title: sentence(error ?? note) }, sentence(error ?? note)),
  );
}

/** A column for a list that has `withVerdicts`. */
export const specimenVerdict = ({ verdict }) => verdict && verdictTag(verdict);

async function addVerdicts(scans) {
  const counting = scans.filter(({ specimen_id, done, withdrawn }) => specimen_id && done && !withdrawn);
  if (!counting.length) return;
  const { items } = await get("specimens/verdicts", { specimen_id: counting.map(({ specimen_id }) => specimen_id) });
  for (const scan of counting) scan.verdict = items.find(({ specimen_id }) => specimen_id === scan.specimen_id);
}

export class ScanList {
  #rows = el("div.scroll.grow");
  #newer = button(".repeats", "Newer", () => this.#turn(() => this.#cursors.pop()));
  #older = button(".repeats", "Older", () => this.#turn(() => this.#cursors.push(this.items.at(-1).id)));
  #page = el("span.hint", { "aria-live": "polite" });
  /** The `before` of each page that was turned to. */
  #cursors = [];
  #shown;
  #options;
  items = [];

  /** `columns` maps each heading to a function of the scan. `query()` gives the filters. `onShow()` follows each refresh. */
  constructor(options) {
    this.#options = options;
    this.element = el("div.stack.grow", this.#rows, el("div.row.card-foot", this.#page, this.#newer, this.#older));
    on("scan verdict connected", paced(() => this.element.isConnected && this.refresh(), 500));
  }

  /** For when the filters have changed. */
  restart() {
    this.#turn(() => (this.#cursors = []));
  }

  #turn(move) {
    move();
    // Until the next page is here, the buttons would turn from this one again.
    this.#newer.disabled = this.#older.disabled = true;
    this.#rows.scrollTop = 0;
    this.refresh();
  }

  #query() {
    return { ...this.#options.query(), before: this.#cursors.at(-1), limit: PAGE_ITEMS + 1 };
  }

  refresh = paced(async () => {
    const query = this.#query();
    const { items } = await get("scans", query);
    if (this.#options.withVerdicts) await addVerdicts(items);
    if (JSON.stringify(query) !== JSON.stringify(this.#query())) return;
    this.items = items.slice(0, PAGE_ITEMS);
    this.#older.disabled = items.length <= PAGE_ITEMS;
    this.#newer.disabled = !this.#cursors.length;
    this.#page.textContent = `Page ${this.#cursors.length + 1}`;
    this.#options.onShow?.();
    if (this.#shown === (this.#shown = JSON.stringify(items))) return;
    const { columns, whenEmpty } = this.#options;
    const focusedId = this.#rows.contains(document.activeElement) && document.activeElement.closest("tr")?.dataset.id;
    const rows = this.items.map((scan) => Object.values(columns).map((cell) => cell(scan)));
    fill(this.#rows, table(Object.keys(columns), rows, whenEmpty));
    this.#rows.querySelectorAll("tbody tr").forEach((row, index) => (row.dataset.id = this.items[index].id));
    // A new scan must not take a keyboard user's place in the list.
    if (focusedId) this.#rows.querySelector(`[data-id="${focusedId}"] :is(input, a)`)?.focus();
  });
}
