// The field of a view that barcodes go to. Each new id replaces the one that was used last.

import { nameInput } from "../lib/dom.js";

const EDITING_KEYS = ["Backspace", "Delete", "ArrowLeft", "ArrowRight", "Home", "End"];

export class IdField {
  #used = false;

  constructor(attributes) {
    const input = (this.input = nameInput(attributes));
    input.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") this.#used = true;
      if (EDITING_KEYS.includes(key)) this.#used = false;
    });
    // A click may have put the caret into the old id since it was selected.
    input.addEventListener("beforeinput", ({ inputType }) => {
      if (this.#used && inputType.startsWith("insert") && inputType !== "insertLineBreak") input.select();
    });
    input.addEventListener("input", () => (this.#used = false));
  }

  get value() {
    return this.input.value.trim();
  }

  /** Start a new id with `text`, as if it had been typed here. */
  begin(text) {
    this.input.focus();
    this.input.value = text;
    this.input.setSelectionRange(text.length, text.length);
    this.input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** The id, which is now ready to be replaced. */
  use() {
    this.#used = true;
    this.focus();
    return this.value;
  }

  /** Not on a touch screen, where it would raise the keyboard over the result. */
  focus() {
    if (matchMedia("(pointer: coarse)").matches) return;
    this.input.focus();
    this.input.select();
  }
}
