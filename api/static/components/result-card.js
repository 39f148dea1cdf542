// The answer, in letters that can be read across the room. It always names its sample.

import { el, fill } from "../lib/dom.js";
import { probability, sentence, significant, spectra } from "../lib/format.js";

const LONG_HEADLINE_CHARS = 16;
const LONG_SAMPLE_CHARS = 40;

export const messages = (reasons) => reasons.map(({ message }) => message).join(" ");

function ofSpectrum({ label, probabilities, quantity, uncertain }) {
  if (quantity) return `This spectrum: ${significant(quantity.value)}.`;
  return `This spectrum: ${label}${uncertain ? ", but uncertain" : ""}. Probability ${probability(probabilities[label])}.`;
}

export class ResultCard {
  #shown;

  constructor(attributes = {}) {
    this.element = el("section.card.result", attributes);
  }

  /** `tone` is idle, busy, answer, refusal or fault. `view` names the view in which to follow the advice. */
  say(tone, sample, headline, detail, { footnote, view } = {}) {
    // A screen reader would repeat an unchanged text.
    const shown = JSON.stringify([tone, sample, headline, detail, footnote, view]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.element.dataset.tone = tone;
    fill(
      this.element,
      el(sample?.length > LONG_SAMPLE_CHARS ? "p.subject.long" : "p.subject", sample),
      el(headline.length > LONG_HEADLINE_CHARS ? "p.headline.long" : "p.headline", headline),
      el("p.detail", detail, view && [" ", el("a", { href: `#${view}` }, "Go there")]),
      footnote && el("p.hint", footnote),
    );
  }

  /** The end of `scan`: its specimen's `verdict`, which is null without a model. `diagnosis` is the one on show. */
  showVerdict(scan, verdict, diagnosis) {
    const { label, quantity, reasons, votes, answered, statement } = verdict ?? {};
    const origin = diagnosis.simulated ? " Simulated." : "";
    const single = scan.done === 1 && !scan.refused ? ofSpectrum(diagnosis) : "";
    const say = (tone, headline, detail, footnote) => this.say(tone, scan.sample, headline, detail, { footnote: footnote + origin });
    if (scan.refused === scan.done || !verdict) {
      this.say("refusal", scan.sample, "Refused", messages(diagnosis.reasons));
    } else if (quantity) {
      const interval = quantity.interval ? `, between ${quantity.interval.map((end) => significant(end)).join(" and ")}` : "";
      say("answer", significant(quantity.value), `${quantity.name}${interval}, from ${spectra(answered)}.`, statement);
    } else if (label !== null) {
      say("answer", label, `In ${votes[label]} of ${spectra(answered)}. ${answered === 1 ? single : ""}`, statement);
    } else {
      say("refusal", reasons[0].code === "mixed" ? "Mixed" : "Inconclusive", messages(reasons), single);
    }
  }

  /** For a scan that has no verdict to show. */
  showScan({ sample, state, error, prompt, done, withdrawn }) {
    if (withdrawn) this.say("idle", sample, "Withdrawn", "This scan counts towards no verdict and no training.");
    else if (state === "queued") this.say("busy", sample, "Queued…", "It starts when the bench is free.");
    else if (prompt) this.say("busy", sample, "Waiting for you", prompt);
    else if (state === "running") this.say("busy", sample, "Measuring…", done ? "The verdict comes when the scan ends." : null);
    else if (done) this.say("busy", sample, "Loading…");
    else if (state === "failed") this.say("fault", sample, "Failed", sentence(error));
    else if (state === "aborted") this.say("idle", sample, "Aborted", sentence(error));
    else this.say("idle", sample, "Done", "This record holds no diagnosis.");
  }
}
