// The notice that data is simulated, and the choice of what lies under the simulated objective.

import { post } from "../lib/api.js";
import { button, el, field, setOptions } from "../lib/dom.js";
import { notify } from "./notice.js";
import { onStatus } from "../lib/events.js";

export function simulatorControls() {
  const choice = el("select", { onchange: () => post("simulator", { sample: choice.value }) });
  const renew = async () => {
    await post("simulator", { sample: choice.value });
    notify("A fresh slide is under the objective.");
  };
  const placing = el("div.row.writes", field("Under the objective", choice), button("", "New slide", renew));
  const element = el("div.simulator.row", { hidden: true }, el("strong.badge", "Simulated data"), placing);
  let placed;
  onStatus(({ simulated, simulator, model }) => {
    element.hidden = !simulated && !model?.simulated;
    placing.hidden = !simulator;
    if (!simulator || simulator.placed === placed) return;
    if (!choice.length) setOptions(choice, simulator.choices);
    choice.value = placed = simulator.placed;
  });
  return element;
}
