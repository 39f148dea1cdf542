// Bring in files, and account for each of them.

import { ApiError, upload } from "../lib/api.js";
import { button, el, field, fill, nameInput, numberInput, setOptions, textOf } from "../lib/dom.js";
import { counted, sentence, spectra } from "../lib/format.js";
import { dropZone } from "../components/drop-zone.js";
import { menu } from "../components/menu.js";

export class FileImport {
  #inputs = {
    label: nameInput({ list: "classes", placeholder: "from the file" }),
    patient: nameInput({ placeholder: "from the file", "data-barcode": true }),
    laser_nm: numberInput(null, { min: 101, max: 2999, placeholder: "if in nm" }),
    target: nameInput({ placeholder: "label" }),
    group_column: nameInput({ placeholder: "group" }),
    specimen: nameInput({ placeholder: "specimen" }),
    names: nameInput({ placeholder: "{label}_{group}_*" }),
    axis: nameInput({ placeholder: "in .mat or .npz" }),
    axis_unit: setOptions(el("select"), [["", "From the file"], ["cm-1", "cm⁻¹"], ["nm", "nm"], ["pixel", "Pixel"]]),
    where: el("textarea", { rows: 2, placeholder: "site=colon,rectum" }),
    rename: el("textarea", { rows: 2, placeholder: "adenoma=tumour" }),
    reason: nameInput({ placeholder: "only to replace an earlier import" }),
  };
  #summary = el("p");
  #retry = button("", "Try the failed again", () => this.#tryAgain());
  #lines = el("ul.imports.scroll");
  /** Each file with what was said `about` it, and its `tone` and `text` so far. */
  #files = [];
  #turn = Promise.resolve();
  #onStored;

  constructor(onStored) {
    this.#onStored = onStored;
    const labelled = (labels) => Object.entries(labels).map(([name, text]) => field(text, this.#inputs[name]));
    const contents = menu(
      "Say what is in them",
      labelled({ target: "Column of the class", group_column: "Column of the patient", specimen: "Column of the specimen" }),
      labelled({ names: "Columns in file names", where: "Keep only these rows", rename: "Rename or merge classes" }),
      labelled({ axis: "Array of the axis", axis_unit: "Unit of the axis" }),
      el("div.stack", labelled({ reason: "Reason for importing again" })),
      el("p.hint", "Give one filter or renaming to a line. All this holds for the next files only."),
    );
    contents.classList.add("from-right", "aside", "small");
    this.element = el(
      "section.card.writes.importing",
      el("div.card-head", el("h2", "Bring in files"), contents),
      el("div.row.even", labelled({ label: "Their class", patient: "Their patient", laser_nm: "Laser (nm)" })),
      dropZone("Drop spectra here, or choose files", (files) => this.#add(files), { multiple: true }),
      el("div.row.spread", { "aria-live": "polite" }, this.#summary, this.#retry),
      this.#lines,
    );
    this.#show();
    addEventListener("beforeunload", (event) => this.#withTone("hint").length && event.preventDefault());
  }

  #withTone(wanted) {
    return this.#files.filter(({ tone }) => tone === wanted);
  }

  /** What the fields say. They are emptied, so that they never speak for the next files too. */
  #take() {
    const given = Object.entries(this.#inputs).map(([name, input]) => [name, textOf(input)?.split(/\s*\n\s*/)]);
    for (const input of Object.values(this.#inputs)) input.value = "";
    return Object.fromEntries(given.filter(([, value]) => value));
  }

  #add(files) {
    const about = this.#take();
    const names = new Set(files.map(({ name }) => name));
    const items = files.map((file) => ({ file, about }));
    this.#files = [...items, ...this.#files.filter(({ file, tone }) => tone !== "bad" || !names.has(file.name))];
    this.#queue(items);
  }

  #tryAgain() {
    const about = this.#take();
    this.#queue(this.#withTone("bad").map((item) => Object.assign(item, { about: { ...item.about, ...about } })));
  }

  #queue(items) {
    for (const item of items) {
      Object.assign(item, { tone: "hint", text: `${item.file.name}: waiting…` });
      this.#turn = this.#turn.then(() => this.#send(item));
    }
    this.#show();
  }

  async #send(item) {
    const { name } = item.file;
    try {
      const { items } = await upload("files", item.file, { name, ...item.about });
      const failure = items.find(({ error }) => error);
      if (failure) throw new ApiError(failure.error);
      const [added, known] = ["done", "duplicates"].map((count) => items.reduce((sum, scan) => sum + scan[count], 0));
      Object.assign(item, { tone: "good", text: `${name}: ${spectra(added)} stored${known ? `, and ${known} already there` : ""}.` });
    } catch ({ message }) {
      const named = message.toLowerCase().startsWith(name.toLowerCase());
      Object.assign(item, { tone: "bad", text: name + (named ? message.slice(name.length) : `: ${sentence(message)}`) });
    }
    this.#show();
    this.#onStored();
  }

  #show() {
    const [failed, waiting, stored] = ["bad", "hint", "good"].map((tone) => this.#withTone(tone));
    this.#summary.parentNode.hidden = !this.#files.length;
    this.#retry.hidden = !failed.length;
    fill(
      this.#summary,
      `${counted(stored.length, "file")} stored`,
      waiting.length > 0 && `, ${waiting.length} waiting`,
      failed.length > 0 && [", ", el("strong.bad", `${failed.length} failed`)],
    );
    fill(this.#lines, [...failed, ...waiting, ...stored].map(({ tone, text }) => el(`li.${tone}`, text)));
  }
}
