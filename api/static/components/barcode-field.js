// A field for ids that a barcode reader types. Each new id replaces the one that was used last.

import { nameInput } from "../lib/dom.js";

const EDITING_KEYS = ["Backspace", "Delete", "ArrowLeft", "ArrowRight", "Home", "End"];
const TYPED_IN = "input:not([type=range], [type=checkbox], [type=radio], [type=file]), textarea";

export class BarcodeField {
  input = nameInput({ required: true, pattern: ".*\\S.*", placeholder: "Type an id or read a barcode" });
  #used = false;

  constructor() {
    const { input } = this;
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.repeat) event.preventDefault();
      if (EDITING_KEYS.includes(event.key)) this.#used = false;
    });
    // A click may have put the caret into the old id since it was selected.
    input.addEventListener("beforeinput", (event) => {
      if (this.#used && event.inputType.startsWith("insert") && event.inputType !== "insertLineBreak") input.select();
    });
    input.addEventListener("input", () => (this.#used = false));
    // A reader types wherever the focus is, and its Enter would press whichever button has it.
    document.addEventListener("keydown", (event) => {
      const printable = event.key?.length === 1 && event.key !== " " && !event.ctrlKey && !event.metaKey && !event.altKey;
      if (printable && input.offsetParent && !input.disabled && !event.target.matches(TYPED_IN)) {
        input.focus();
        input.select();
      }
    });
    // Enter in another field of the form may end a barcode that went astray, and must not scan under the old id.
    document.addEventListener("keydown", (event) => {
      const { key, target } = event;
      if (key !== "Enter" || target === input || !target.matches(TYPED_IN) || target.form !== input.form) return;
      event.preventDefault();
      this.focus();
    });
  }

  get value() {
    return this.input.value.trim();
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
