// Keep what a person has set through a reload.

/** `controls` maps names to inputs and selects. By default each tab has its own memory, which ends with it. */
export function remember(name, controls, storage = sessionStorage) {
  const kept = JSON.parse(storage.getItem(name)) ?? {};
  for (const [key, control] of Object.entries(controls)) {
    const property = control.type === "checkbox" ? "checked" : "value";
    if (key in kept) {
      // The choice may be one that has yet to be fetched.
      if (control.options && ![...control.options].some(({ value }) => value === kept[key])) control.add(new Option("…", kept[key]));
      control[property] = kept[key];
    }
    control.addEventListener("input", () => {
      kept[key] = control[property];
      storage.setItem(name, JSON.stringify(kept));
    });
  }
}
