// Build elements. Strings become text nodes, so users' text is never read as markup.

import { beginWork } from "./activity.js";

/** el("p.hint", {hidden: true, onclick}, "text", child). The attributes are optional. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

/** Replace the children. Lists are flattened; null and false are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

/** As `fill`, unless nothing would look different: a redraw loses the focus, and a click that is under way. */
export function refill(node, ...children) {
  const next = fill(node.cloneNode(), ...children);
  if (!next.isEqualNode(node)) node.replaceChildren(...next.childNodes);
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

let lastId = 0;

export function field(label, control) {
  control.id = `field-${++lastId}`;
  return el("div.field", el("label", { for: control.id }, label), control);
}

export function check(label, checkbox, title) {
  return el("label.check", { title }, checkbox, label);
}

/** `action`, except while its last call is still under way. The button that `pressed()` gives shows that, and keeps the focus. */
function oneAtATime(action, pressed) {
  let busy = false;
  return async (event) => {
    if (busy) return;
    busy = true;
    const [control, endWork] = [pressed(), beginWork()];
    control?.setAttribute("aria-disabled", true);
    try {
      await action(event);
    } finally {
      busy = false;
      control?.removeAttribute("aria-disabled");
      endWork();
    }
  };
}

/** Only a button of the class "repeats" acts on every press. */
export function button(selector, text, action) {
  const onclick = selector.includes(".repeats") ? action : oneAtATime(action, () => node);
  const node = el(`button${selector}`, { type: "button", onclick }, text);
  return node;
}

export function nameInput(attributes = {}) {
  return el("input", { maxlength: 200, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

export function numberInput(value, attributes = {}) {
  return el("input.number", { type: "number", step: "any", value, ...attributes });
}

/** Null for an empty field. */
export const textOf = (input) => input.value.trim() || null;

export function numberOf(input) {
  return input.value === "" ? undefined : input.valueAsNumber;
}

/** `options` are values, or [value, text] pairs. The choice stays if it is still on offer. */
export function setOptions(select, options) {
  const chosen = select.options.length ? select.value : null;
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  fill(select, pairs.map(([value, text]) => el("option", { value, selected: String(value) === chosen }, text)));
  return select;
}

export function form(selector, onSubmit, ...children) {
  const submit = oneAtATime(onSubmit, () => node.querySelector("button:not([type])"));
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  const node = el(`form${selector}`, { onsubmit }, ...children);
  return node;
}

export function card(title, ...children) {
  return el("section.card", el("h2", title), ...children);
}

/** A heading that starts with "#" marks a column of numbers. */
export function table(headings, rows, whenEmpty) {
  if (!rows.length) return el("p.empty", whenEmpty);
  const cell = (tag, column) => (headings[column].startsWith("#") ? `${tag}.figure` : tag);
  return el(
    "table",
    el("thead", el("tr", headings.map((text, column) => el(cell("th", column), text.replace(/^#/, ""))))),
    el("tbody", rows.map((row) => el("tr", row.map((content, column) => el(cell("td", column), content))))),
  );
}

/** Pairs of name and value. Those without a value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== false);
  return el("dl.facts", known.map(([name, value]) => el("div", el("dt", name), el("dd", value))));
}

export function setProgress(bar, done, total) {
  if (done && total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
}
