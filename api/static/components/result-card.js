// The answer, in letters that can be read across the room. It always names its sample.

import { el, fill } from "../lib/dom.js";
import { fieldsText, probability, sentence, significant, spectra } from "../lib/format.js";

const LONG_HEADLINE_CHARS = 16;
const LONG_SAMPLE_CHARS = 40;

export const messages = (reasons) => reasons.map(({ message }) => message).join(" ");

/** A verdict's notes, without those that its reasons already give. */
export const furtherNotes = ({ notes, reasons }) => notes.filter(({ message }) => !messages(reasons).includes(message));

const aboutOf = ({ patient, fields }) => [patient && `patient ${patient}`, fieldsText(fields)].filter(Boolean).join(", ");

function ofSpectrum({ label, probabilities, quantity, uncertain }) {
  if (quantity) return `This spectrum: ${significant(quantity.value)}.`;
  return `This spectrum: ${label}${uncertain ? ", but uncertain" : ""}. Probability ${probability(probabilities[label])}.`;
}

function whenItEnds({ until_sure, cells }, { classes, ordered } = {}) {
  if (!until_sure || !ordered || cells?.rarest_share) return "The verdict comes when the scan ends.";
  return `Only ${classes.at(-1)} ends the scan early, since the next ${cells ? "cell" : "spectrum"} could always be a worse one.`;
}

const noClass = ({ reasons }) => (reasons[0].code === "mixed" ? "Mixed" : "Inconclusive");

/** A verdict in a word, for a list. */
export function verdictTag(verdict) {
  const { outcome, label, quantity, reasons, notes, statement, spectra, answered } = verdict;
  const caution = (text, why) => el("span.tag.caution", { title: messages(why) }, text);
  return el(
    "span.outcome",
    outcome === "classified" ? el("strong", { title: statement }, label ?? significant(quantity.value)) : caution(spectra && !answered ? "Refused" : noClass(verdict), reasons),
    notes.length > 0 && caution("Incomplete", notes),
  );
}

export class ResultCard {
  element = el("section.card.result", { role: "status" });
  #shown;

  /** `tone` is idle, busy, answer, refusal or fault. `about` follows the id, and `view` is where to follow the advice. */
  say(tone, sample, headline, detail, more = {}) {
    const { about, footnote, caution, view } = more;
    // A screen reader would repeat an unchanged text.
    const shown = JSON.stringify([tone, sample, headline, detail, more]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.element.dataset.tone = tone;
    fill(
      this.element,
      el("p", el(sample?.length > LONG_SAMPLE_CHARS ? "span.subject.long" : "span.subject", sample), about && el("span.about", about)),
      el(headline.length > LONG_HEADLINE_CHARS ? "p.headline.long" : "p.headline", headline),
      el("p.detail", detail, view && [" ", el("a", { href: `#${view}` }, `Open ${view[0].toUpperCase()}${view.slice(1)}`)]),
      caution && el("p.caution", caution),
      footnote && el("p.hint", footnote),
    );
  }

  /** The end of `scan`: its specimen's `verdict`, which is null without a model. `diagnosis` is the one on show. */
  showVerdict(scan, verdict, diagnosis, legend) {
    const { label, quantity, reasons, votes, answered, statement } = verdict ?? {};
    const origin = diagnosis.simulated ? " Simulated." : "";
    const single = scan.done === 1 && !scan.refused ? ofSpectrum(diagnosis) : "";
    const more = { about: aboutOf(scan), caution: verdict && messages(furtherNotes(verdict)) };
    const say = (tone, headline, detail, footnote) => this.say(tone, scan.sample, headline, detail, { ...more, footnote: footnote + origin });
    if (scan.refused === scan.done) {
      say("refusal", "Refused", messages(diagnosis.reasons), "");
    } else if (!verdict) {
      say("idle", "No verdict", "These spectra name no specimen.", single);
    } else if (quantity) {
      const interval = quantity.interval ? `, between ${quantity.interval.map((end) => significant(end)).join(" and ")}` : "";
      say("answer", significant(quantity.value), `${quantity.name}${interval}, from ${spectra(answered)}.`, statement);
    } else if (label !== null) {
      const outvoted = legend.ordered && Object.values(votes).some((count) => count > votes[label]);
      say("answer", label, `In ${votes[label]} of ${spectra(answered)}. ${outvoted ? "A verdict goes by severity, not by majority. " : ""}${verdict.spectra > answered ? `${verdict.spectra - answered} more refused. ` : ""}${answered === 1 ? single : ""}`, statement);
    } else {
      say("refusal", noClass(verdict), messages(reasons), single);
    }
  }

  /** For a scan that has no verdict to show. `legend` is its model's. */
  showScan(scan, legend) {
    const { sample, state, error, prompt, done, withdrawn, note } = scan;
    const say = (tone, headline, detail) => this.say(tone, sample, headline, detail, { about: aboutOf(scan) });
    if (withdrawn) say("idle", "Withdrawn", "It counts towards no verdict and no training.");
    else if (state === "queued") say("busy", "Queued…", "It starts when the bench is free.");
    else if (prompt) say("busy", "Waiting for you", prompt);
    else if (state === "running") say("busy", "Measuring…", done ? whenItEnds(scan.request, legend) : null);
    else if (done) say("busy", "Loading…");
    else if (error) say(state === "aborted" ? "idle" : "fault", state === "aborted" ? "Aborted" : "Failed", sentence(error));
    else say("idle", "Done", note ? sentence(note) : "This record holds no diagnosis.");
  }
}
