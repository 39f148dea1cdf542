"""A trained model: spectra in, diagnoses out."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.errors import InputError, naming
from ramanlive.files import PathLike, replacing
from ramanlive.kernels.scores import softmax
from ramanlive.limits import MAX_MODEL_BYTES, SAME_LASER_NM
from ramanlive.models.diagnosis import Diagnosis, Quantity
from ramanlive.models.explanation.bands import DrivingBand, driving_bands
from ramanlive.models.file.document import decode
from ramanlive.models.fingerprints import spectrum_hashes
from ramanlive.models.gate.distance import OUT_OF_REACH
from ramanlive.models.metrics import QuantityMetrics
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.majority import unlearned_verdict
from ramanlive.models.verdict.result import Verdict
from ramanlive.processing import Processed
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

# Small enough for each stage to find its input in the processor's cache.
BATCH_SPECTRA = 128


@dataclass(frozen=True)
class Inspection:
    """What lies behind each spectrum's diagnosis. A refused spectrum has no position and no bands."""

    processed: Processed
    diagnoses: list[Diagnosis]
    positions: list[tuple[float, float] | None]
    bands: list[tuple[DrivingBand, ...]]


class Model:
    """Made by `train` or `load_model`, always from the bytes of its file. Safe to share between threads."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.sha256 = hashlib.sha256(data).hexdigest()
        self.parts = decode(data)
        self.info = self.parts.info
        # Loads every kernel now, so that the first real spectrum does not wait.
        self.classify(Spectra(self.parts.pipeline.grid_cm1, self.parts.probes))

    def to_bytes(self) -> bytes:
        return self._data

    def save(self, path: PathLike) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self._data)

    def classify(self, spectra: Spectra) -> list[Diagnosis]:
        """One diagnosis per spectrum. A bad spectrum is refused, and does not affect the others."""
        return [
            diagnosis
            for batch in _batches(spectra)
            for diagnosis in self._diagnose(self.parts.pipeline.apply(batch), batch)
        ]

    def verdict(self, diagnoses: Sequence[Diagnosis]) -> Verdict:
        """The verdict on a specimen, from this model's diagnoses of its distinct spectra, in any order."""
        own = set(self.info.classes)
        if any(
            each.outcome == "classified" and (each.probabilities or {}).keys() != own for each in diagnoses
        ):
            raise InputError(
                "these diagnoses have other classes than the model: ask the model that gave them"
            )
        answers, rule = Answers.of(diagnoses, self.info.classes), self.info.verdict_rule
        return rule.verdict(answers) if rule else unlearned_verdict(answers, self.info.target)

    def settled(self, diagnoses: Sequence[Diagnosis], planned: int) -> bool:
        """Whether a scan can stop, as the rest of `planned` spectra would not change the verdict."""
        rule, done = self.info.verdict_rule, len(diagnoses)
        # A look costs as much as the spectra so far, so a long scan gets 32 looks each time that it doubles.
        if done >= planned or rule is None or done % (1 << max(done.bit_length() - 6, 0)):
            return done >= planned
        return rule.settled(Answers.of(diagnoses, self.info.classes), planned - done)

    def spectrum_hashes(self, spectra: Spectra) -> Ints:
        """What identifies each spectrum, within the model's range."""
        return np.concatenate(list(map(spectrum_hashes, self._resampled(spectra))))

    def trained_on(self, spectra: Spectra) -> Bools:
        """Which spectra are copies of training spectra, perhaps rescaled or rounded."""
        return self.parts.fingerprints.known_spectra(self._resampled(spectra), self.parts.gate.band_shape)

    def mismatch(self, laser_nm: float | None, intensity_corrected: bool | None) -> str | None:
        """Why the model does not belong on such a bench. What either side does not know is no obstacle."""
        info = self.info
        if info.laser_nm and laser_nm and abs(info.laser_nm - laser_nm) > SAME_LASER_NM:
            return f"it was trained with a {info.laser_nm:g} nm laser, not {laser_nm:g} nm"
        if {info.intensity_corrected, intensity_corrected} == {True, False}:
            return f"it was trained {'with' if info.intensity_corrected else 'without'} intensity calibration"
        return None

    def inspect(self, spectra: Spectra) -> Inspection:
        """The diagnoses of `classify`, with what a display needs to explain them."""
        parts = self.parts
        processed = parts.pipeline.apply(spectra, details=True)
        features = parts.classifier.features(processed)
        inspection = Inspection(
            processed, self._diagnose(processed, spectra), [None] * len(spectra), [()] * len(spectra)
        )
        for row, diagnosis in enumerate(inspection.diagnoses):
            if diagnosis.outcome == "classified":
                inspection.positions[row] = tuple(parts.score_map.place(features[0][row, None])[0].tolist())
                inspection.bands[row] = driving_bands(
                    parts.classifier,
                    processed.axis,
                    [table[row] for table in features],
                    parts.gate.distance.means,
                )
        return inspection

    @property
    def score_map(self) -> dict[str, Any]:
        """The names of the score plot's two axes, and each class's training points in it."""
        names, plane = self.info.classes or (self.info.target,), self.parts.score_map
        return {
            "axes": [*["LD1", "LD2"][: len(names) - 1], "PC1", "PC2"][:2],
            "points": {name: plane.points[plane.codes == code].tolist() for code, name in enumerate(names)},
        }

    def _resampled(self, spectra: Spectra) -> Iterator[Floats]:
        return (self.parts.pipeline.apply(batch).resampled for batch in _batches(spectra))

    def _diagnose(self, processed: Processed, source: Spectra) -> list[Diagnosis]:
        parts, count = self.parts, len(processed.intensity)
        if mismatch := self.mismatch(source.laser_nm, source.intensity_corrected):
            reason = Reason(
                "wrong_bench", f"The model is for another bench: {mismatch}. Use one trained here."
            )
            return [Diagnosis.refused([reason]) for _ in range(count)]
        features = parts.classifier.features(processed)
        rescore = partial(parts.classifier.rescore, parts.pipeline)
        unfamiliar = parts.gate.refusals(processed.resampled, features, parts.gate.around(source), rescore)
        refusals = {row: (reason,) for row, reason in unfamiliar.items()} | processed.reasons
        if refusals:
            features = [np.delete(table, list(refusals), axis=0) for table in features]
        scores = parts.classifier.scores(features)
        answers = map(self._answer, (softmax(scores) if self.info.classes else scores).tolist())
        return [
            Diagnosis.refused(refusals[row]) if row in refusals else next(answers) for row in range(count)
        ]

    def _answer(self, outputs: list[float]) -> Diagnosis:
        info, rule = self.info, self.info.verdict_rule
        if not math.isfinite(outputs[0]):
            return Diagnosis.refused([OUT_OF_REACH])
        if classes := info.classes:
            label = classes[outputs.index(max(outputs))]
            if rule and rule.kind != "quantity" and rule.sensitivity:
                label = classes[rule.label_codes(np.array([outputs]), classes)[0]]
            return Diagnosis("classified", label, dict(zip(classes, outputs, strict=True)))
        if rule and rule.kind == "quantity" and (reason := rule.out_of_range(outputs[0])):
            return Diagnosis.refused([reason])
        assert isinstance(info.validation, QuantityMetrics)
        return Diagnosis("classified", quantity=Quantity(info.target, outputs[0], info.validation.rmse))

    def __repr__(self) -> str:
        subject = ", ".join(self.info.classes) or self.info.target
        return f"<Model {self.sha256[:12]}: {self.info.kind} of {subject}>"


def _batches(spectra: Spectra) -> Iterator[Spectra]:
    if len(spectra) <= BATCH_SPECTRA:
        yield spectra
    else:
        yield from (spectra[start : start + BATCH_SPECTRA] for start in range(0, len(spectra), BATCH_SPECTRA))


def load_model(source: PathLike | bytes) -> Model:
    """Open a model file, or its bytes, and run its known-answer check. Nothing in a file is ever executed."""
    with naming("cannot load the model" if isinstance(source, bytes) else f"cannot load the model {source}"):
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(MAX_MODEL_BYTES + 1)
        if len(source) > MAX_MODEL_BYTES:
            raise InputError(f"it is over the limit of {MAX_MODEL_BYTES >> 20} MiB")
        return Model(source)
