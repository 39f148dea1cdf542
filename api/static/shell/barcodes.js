// A barcode reader is a keyboard, and types wherever the focus is. This steers what it types to an id field.
// A key that the focused control has no use for gives it away at once. Otherwise its speed does, at its last key.

const PAUSE_MS = 150;
// In the id field itself, a reader's hiccup taken for a pause would cut the id short.
const ID_PAUSE_MS = 1000;
const READER_MS_PER_KEY = 60;
// Two digits could be a number that was typed in haste.
const BARCODE = /^(?!\d\d$)../;
const TEXT_FIELD = "input:is(:not([type]), [type=text], [type=search]), textarea";
const NUMBER_FIELD = "input:is([type=number], [type=date])";
const MODIFIERS = ["Shift", "Control", "Alt", "AltGraph", "CapsLock"];

function isPrintable(event) {
  const shortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  return event.key.length === 1 && !shortcut;
}

function takes(control, key) {
  if (control.matches(TEXT_FIELD)) return true;
  return control.matches(NUMBER_FIELD) ? /[\d.,+\-/]/.test(key) : key === " ";
}

/**
 * `ownField()` is the open view's id field, if it has one. `otherField()` opens a view that has, and gives its field.
 * A field with `data-barcode`, such as the patient's, keeps a barcode that fills it whole. So does one with
 * `data-used`, whose text belongs to the last specimen.
 */
export function steerBarcodes(ownField, otherField) {
  /** The keys since the last pause, and the control that they began in. */
  let burst = null;
  /** Whoever did not look at the id field has not asked for a scan either. */
  let viewChanged = false;

  function divert() {
    const { control, valueBefore, text } = burst;
    if (control.matches(`${TEXT_FIELD}, ${NUMBER_FIELD}`) && control !== ownField()?.input) {
      control.value = valueBefore;
      control.dispatchEvent(new Event("input", { bubbles: true }));
    }
    viewChanged ||= !ownField();
    const field = ownField() ?? otherField();
    field?.begin(text);
    burst.control = field?.input ?? document.body;
  }

  function onCharacter(event) {
    const { target, key, timeStamp } = event;
    const pause_ms = target === ownField()?.input ? ID_PAUSE_MS : PAUSE_MS;
    if (burst?.control !== target || timeStamp - burst.lastAt > pause_ms) {
      burst = { control: target, valueBefore: target.value, used: target.matches("[data-used]"), text: "", firstAt: timeStamp };
    }
    burst.text += key;
    burst.lastAt = timeStamp;
    if (takes(target, key)) return;
    event.preventDefault();
    divert();
  }

  function onLastKey(event) {
    const { target, key, timeStamp } = event;
    const { control, text = "", used, firstAt } = burst ?? {};
    const read = control === target && BARCODE.test(text) && timeStamp - firstAt <= READER_MS_PER_KEY * (text.length - 1);
    if (read && used) target.value = text;
    const kept = target.matches("[data-barcode]") && target.value === text;
    if ((read && !kept) || viewChanged) {
      if (read) divert();
      event.preventDefault();
      event.stopPropagation();
      ownField()?.use();
      if (key === "Enter" && !viewChanged) ownField().input.form?.requestSubmit();
    }
    viewChanged = false;
  }

  function onKey(event) {
    if (!event.key || MODIFIERS.includes(event.key) || document.body.classList.contains("signed-out")) return;
    if (isPrintable(event)) return event.repeat ? (burst = null) : onCharacter(event);
    if (event.key === "Enter" || event.key === "Tab") onLastKey(event);
    burst = null;
  }

  document.addEventListener("keydown", onKey, { capture: true });
  document.addEventListener("pointerdown", () => ([burst, viewChanged] = [null, false]), { capture: true });
}
