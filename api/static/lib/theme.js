// A bright screen beside the microscope shows up in the spectra, so the page can go dark.

import { button } from "./dom.js";

const STORAGE_KEY = "theme";

export function themeSwitch() {
  const toggle = button(".quiet", "Dark room", () => {
    localStorage.setItem(STORAGE_KEY, document.documentElement.dataset.theme === "dark" ? "light" : "dark");
    apply();
  });
  function apply() {
    const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (document.documentElement.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? preferred);
    toggle.setAttribute("aria-pressed", theme === "dark");
  }
  apply();
  return toggle;
}
