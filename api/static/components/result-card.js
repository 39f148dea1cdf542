// The answer, in letters that can be read across the room. It always names its sample.

import { el, fill } from "../lib/dom.js";
import { probability, sentence, significant } from "../lib/format.js";

const LONG_HEADLINE_CHARS = 16;
const LONG_SAMPLE_CHARS = 40;

export class ResultCard {
  #shown;

  constructor(attributes = {}) {
    this.element = el("section.card.result", attributes);
  }

  /** `tone` is idle, busy, answer, refusal or fault. */
  say(tone, sample, headline, detail) {
    // A screen reader would repeat an unchanged text.
    const shown = JSON.stringify([tone, sample, headline, detail]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.element.dataset.tone = tone;
    fill(
      this.element,
      el(sample?.length > LONG_SAMPLE_CHARS ? "p.subject.long" : "p.subject", sample),
      el(headline.length > LONG_HEADLINE_CHARS ? "p.headline.long" : "p.headline", headline),
      el("p.detail", detail),
    );
  }

  showDiagnosis({ sample, outcome, label, probabilities, quantity, reasons, simulated }) {
    const origin = simulated ? " · simulated" : "";
    if (outcome === "refused") {
      this.say("refusal", sample, "Refused", reasons.map(({ message }) => message).join(" "));
    } else if (quantity) {
      const error = quantity.rmsecv == null ? "" : ` · typical error ±${significant(quantity.rmsecv, 2)} (RMSECV)`;
      this.say("answer", sample, significant(quantity.value), quantity.name + error + origin);
    } else {
      this.say("answer", sample, label, `Probability ${probability(probabilities[label])}${origin}`);
    }
  }

  /** For a scan that has no diagnosis to show. */
  showScan({ sample, state, error, prompt }) {
    if (state === "failed") this.say("fault", sample, "Failed", sentence(error));
    else if (state === "aborted") this.say("idle", sample, "Aborted", sentence(error));
    else if (state === "queued") this.say("busy", sample, "Queued…", "It starts when the bench is free.");
    else if (prompt) this.say("busy", sample, "Waiting for you", prompt);
    else if (state === "running") this.say("busy", sample, "Measuring…");
    else this.say("idle", sample, "Done", "This record holds no diagnosis.");
  }
}
