// Put the page together, and show the view that the address names.

import { banners } from "./shell/banners.js";
import { steerBarcodes } from "./shell/barcodes.js";
import { ignoreDoublePresses } from "./shell/double-presses.js";
import { benchBar } from "./shell/bench-bar.js";
import { CalibrateView } from "./views/calibrate.js";
import { CollectView } from "./views/collect.js";
import { DiagnoseView } from "./views/diagnose.js";
import { HistoryView } from "./views/history.js";
import { MapView } from "./views/map.js";
import { MicroscopeView } from "./microscope/microscope-view.js";
import { TrayView } from "./microscope/tray-view.js";
import { ModelsView } from "./views/models/models.js";
import { MonitorView } from "./views/monitor.js";
import { clearNotice } from "./shell/notice.js";
import { RecordView } from "./views/record.js";
import { askToSignIn, sessionControls } from "./shell/session.js";
import { simulatorControls } from "./shell/simulator.js";
import { beginWork } from "./lib/activity.js";
import { connect, on } from "./lib/events.js";
import { themeSwitch } from "./lib/theme.js";

// A view has `element` and `show(id)`, and may have `hide()` and an `idField` for barcodes.
// It is made when first opened, and then kept.
const VIEWS = {
  diagnose: DiagnoseView,
  map: MapView,
  microscope: MicroscopeView,
  tray: TrayView,
  calibrate: CalibrateView,
  collect: CollectView,
  models: ModelsView,
  monitor: MonitorView,
  history: HistoryView,
  record: RecordView,
};
const main = document.querySelector("main");
const made = {};
let current;

function route() {
  if (document.body.classList.contains("signed-out")) return;
  const [, wanted, id] = location.hash.match(/^#(\w+)(?:\/(\d+))?$/) ?? [];
  const name = Object.hasOwn(VIEWS, wanted) && (wanted !== "record" || id) ? wanted : "diagnose";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name === "record" ? "history" : name}` ? "page" : null;
  }
  clearNotice();
  current?.hide?.();
  current = made[name] ??= new VIEWS[name]();
  main.replaceChildren(current.element);
  main.scrollTop = 0;
  main.focus();
  current.show(id && Number(id));
}

const ownIdField = () => (current.idField?.input.disabled === false ? current.idField : null);

function idFieldOfDiagnose() {
  if (current !== made.diagnose) {
    history.pushState(null, "", "#diagnose");
    route();
  }
  return ownIdField();
}

ignoreDoublePresses();
steerBarcodes(ownIdField, idFieldOfDiagnose);
document.querySelector(".masthead").append(simulatorControls());
document.querySelector("header").append(benchBar(), banners());
document.querySelector("footer").append(themeSwitch(), sessionControls());
addEventListener("unauthorised", askToSignIn);
addEventListener("hashchange", route);
// The address changes at once, and the view a moment later.
window.navigation?.addEventListener("navigate", ({ hashChange }) => hashChange && addEventListener("hashchange", beginWork(), { once: true }));
const endConnecting = beginWork();
on("status", endConnecting);
addEventListener("unauthorised", endConnecting);
// A file dropped beside a drop zone would replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
route();
connect();
