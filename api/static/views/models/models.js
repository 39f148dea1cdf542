// Train, judge, activate and roll back models.

import { get, post, upload, url } from "../../lib/api.js";
import { button, el, fill, refill, table } from "../../lib/dom.js";
import { dropZone } from "../../components/drop-zone.js";
import { dateAndTime, sentence } from "../../lib/format.js";
import { modelComparison } from "./model-comparison.js";
import { modelSummary, score } from "./model-summary.js";
import { clearNotice, notify, warn } from "../../shell/notice.js";
import { paced } from "../../lib/throttle.js";
import { on, onStatus, station } from "../../lib/events.js";
import { TrainingForm } from "./training-form.js";

export class ModelsView {
  #training = new TrainingForm();
  #shelf = el("div.scroll");
  #detail = el("section.card.grow.scroll");
  #rollBack = button(".writes", "Roll back", () => this.#activate(station.status.model.previous_id));
  #chosenId = null;
  #shown;

  constructor() {
    const adding = dropZone("Drop a model file here, or choose one", (files) => this.#add(files));
    adding.classList.add("writes");
    this.element = el(
      "div.view.columns.wide-right",
      el("div.stack.scroll", this.#training.element, adding),
      el("div.stack", el("section.card.shelf", el("div.card-head", el("h2", "Models"), this.#rollBack), this.#shelf), this.#detail),
    );
    let activeId, trainedId, mismatch;
    onStatus(({ model, training }) => {
      this.#rollBack.hidden = !model?.previous_id;
      if (mismatch !== (mismatch = model?.mismatch)) this.#refresh();
      if (activeId === model?.id && trainedId === (training?.model_id ?? null)) return;
      // Only a training that ends while this page is open may change the choice.
      if (training?.model_id && trainedId !== undefined && training.model_id !== trainedId) this.#choose(training.model_id);
      [activeId, trainedId] = [model?.id, training?.model_id ?? null];
      this.#refresh();
    });
    on("connected", () => this.element.isConnected && this.show());
  }

  show(id) {
    this.#choose(id ?? this.#chosenId);
    this.#training.refresh();
  }

  /** The address always names the model on show, so that a reload keeps it. */
  #choose(id) {
    this.#chosenId = id;
    if (id && this.element.isConnected) history.replaceState(null, "", `#models/${id}`);
    this.#refresh();
  }

  #refresh = paced(async () => {
    const { items } = await get("models");
    const chosen = items.find(({ id }) => id === this.#chosenId) ?? items.find(({ active }) => active) ?? items[0];
    const rows = items.map(({ id, name, at, info, active }) => [
      el("a.name", { href: `#models/${id}`, "aria-current": id === chosen.id && "true" }, name),
      info.kind,
      dateAndTime(at),
      [info.warnings.length > 0 && el("span.caution", { title: info.warnings[0] }, "▲ "), score(info)],
      active && (station.status?.model?.mismatch ? el("span.tag.bad", "Active, does not fit") : el("span.tag.good", "Active")),
    ]);
    refill(this.#shelf, table(["Name", "Kind", "Added", "#Validation, per spectrum", ""], rows, "There is no model yet. Train one, or add a model file."));
    const previous = items.find(({ id }) => id === station.status?.model?.previous_id);
    this.#rollBack.title = previous ? `Activate ${previous.name} again` : "";
    this.#detail.hidden = !chosen;
    if (chosen) this.#showDetail(chosen);
  });

  #showDetail(model) {
    const { id, name, active } = model;
    const activeId = station.status?.model?.id;
    // A redraw would fold up what a person is reading.
    if (this.#shown === (this.#shown = JSON.stringify([id, active, activeId]))) return;
    const actions = el(
      "div.row",
      el("a.button", { href: url(`models/${id}/report`), target: "_blank" }, "Validation report"),
      el("a.button", { href: url(`models/${id}/file`), download: true }, "Download"),
      !active && button(".primary.writes", "Activate", () => this.#activate(id)),
    );
    const summary = modelSummary(model, (...point) => this.#training.seek(...point));
    fill(this.#detail, el("div.row.spread", el("h3.verdict", name), actions), !active && activeId ? modelComparison(id) : null, summary);
  }

  async #activate(id) {
    clearNotice();
    const { name } = await post(`models/${id}/activate`);
    notify(`${name} is active from the next scan.`);
    this.show(id);
  }

  async #add(files) {
    const failures = [];
    for (const file of files) {
      try {
        const { id, message } = await upload("models", file, { name: file.name });
        if (message) notify(message);
        this.show(id);
      } catch (error) {
        failures.push(`${file.name}: ${sentence(error.message)}`);
      }
    }
    if (failures.length) warn(failures.join(" "));
  }
}
