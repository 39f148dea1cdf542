// A double click, a double Enter or a held Enter acts once. Buttons of the class "repeats", such as Stop, are exempt.

const DOUBLE_PRESS_MS = 500;

export function ignoreDoublePresses() {
  let last = null;

  /** Presses on one form are the same press, whether by key or by mouse. */
  function follows({ target, timeStamp }) {
    const pressed = target.type === "button" ? target : (target.form ?? target);
    const soon = last?.pressed === pressed && timeStamp - last.timeStamp < DOUBLE_PRESS_MS;
    last = { pressed, timeStamp };
    return soon;
  }

  function swallow(event) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  function onKey(event) {
    if (event.key !== "Enter") last = null;
    else if ((follows(event) || event.repeat) && !event.target.matches(".repeats")) swallow(event);
  }

  function onClick(event) {
    const { target, detail } = event;
    // A click without a count stands for a key.
    if (detail === 0) return;
    if (!target.matches("button:not(.repeats), a[download], a[target]")) last = null;
    else if ((follows(event) && target.type === "submit") || detail > 1) swallow(event);
  }

  addEventListener("keydown", onKey, { capture: true });
  addEventListener("click", onClick, { capture: true });
  addEventListener("input", ({ isTrusted, target }) => (isTrusted || target.options) && (last = null), { capture: true });
}
