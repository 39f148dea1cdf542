"""Accuracy, robustness and refusal on five public cohorts, beside RamanSPy with scikit-learn.

uv run --group peers python benchmarks/accuracy.py [TABLE ...] [--kind pc-lda] [--cohorts saliva ...]

The tables are benches, changes, contaminants, narrow and chance. RAMANLIVE_TEST_DATA names the folder of
measured spectra. The changes to spectra are written here afresh, so that they share no code with training.
"""

import argparse
import os
import warnings
from collections import Counter
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np
from bad_spectra import bad_spectra, band_heights, contaminant_spectra
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from ramanlive import Spectra
from ramanlive.formats import DataOptions, read_dataset
from ramanlive.models import TrainSettings, train

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
COHORTS = {
    "ecoli": ("labelled/ecoli_growth_phase.csv", (600, 1800), {}),
    "saliva": ("labelled/saliva_covid.csv", (401, 1600), {}),
    "serum": ("labelled/serum_covid.csv", (600, 1800), {}),
    "carbon": ("published/carbon_source_spc.zip", (600, 1800), {"names": "{label}_{label}_{group}_*"}),
    "breast": ("published/VRRdata_breastExVivo.mat", (500, 1800), {"axis": "wv"}),
}
NARROW_CM1 = ((650, 850), (950, 1150), (1200, 1400), (1400, 1600))


class Cohort:
    """A cohort's folds, and a model for each that has not seen it."""

    def __init__(self, name: str, kind: str, range_cm1: tuple[int, int] | None = None) -> None:
        file, whole_cm1, options = COHORTS[name]
        self.spectra = spectra = read_dataset(DATA / file, DataOptions(**options))
        self.name, self.range_cm1, self.truth = name, range_cm1 or whole_cm1, spectra.columns["label"]
        self.groups = spectra.columns.get("group", np.arange(len(spectra)))
        self.settings = TrainSettings(kind=kind, range=self.range_cm1)
        folds = (
            LeaveOneGroupOut()
            if len(set(self.groups)) < 5
            else StratifiedGroupKFold(5, shuffle=True, random_state=0)
        )
        self.folds = list(folds.split(self.truth, self.truth, self.groups))

    @cached_property
    def models(self) -> list:
        spectra = self.spectra.replace(columns={"label": self.truth, "group": self.groups})
        return [train(spectra[training], self.settings) for training, _ in self.folds]

    def answers(self, intensity: np.ndarray) -> np.ndarray:
        """Each spectrum's held-out class, or "!" and the code of its refusal."""
        found = np.empty(len(intensity), dtype=object)
        for model, (_, test) in zip(self.models, self.folds, strict=True):
            diagnoses = model.classify(Spectra(self.spectra.axis, intensity[test]))
            found[test] = [each.label or f"!{each.reasons[0].code}" for each in diagnoses]
        return found.astype(str)

    def share(self, rows: np.ndarray, among: np.ndarray | bool = True) -> float:
        """As a mean over the classes."""
        return np.mean([rows[(self.truth == name) & among].mean() for name in set(self.truth)])

    def wrong(self, intensity: np.ndarray) -> tuple[float, float]:
        """The shares that get a wrong class, and none."""
        answers = self.answers(intensity)
        refused = np.char.startswith(answers, "!")
        return self.share((answers != self.truth) & ~refused), self.share(refused)

    def refusals(self) -> str:
        """Table cells: the share of unclipped spectra that is refused, and the bad ones that are not."""
        answers, tried, passed = self.answers(self.spectra.intensity), 0, Counter()
        for model, (_, test) in zip(self.models, self.folds, strict=True):
            for what, rows in bad_spectra(self.spectra[test], self.range_cm1, DATA / "standards").items():
                tried += len(rows)
                passed.update(what for each in model.classify(Spectra(self.spectra.axis, rows)) if each.label)
        refused = np.char.startswith(answers[answers != "!saturated"], "!").mean()
        return f"{refused:.1%} | {passed.total()} of {tried:,} {dict(passed) or ''}"

    def changed(self, *changes: np.ndarray | float) -> np.ndarray:
        """Under an offset, a stretch, a blur, a tilt and a curvature: one for all spectra, or one each."""
        axis, intensity = self.spectra.axis, self.spectra.intensity
        place, rows = np.clip((axis - 1100) / 700, -1.5, 1.5), []
        step_cm1 = np.median(np.diff(axis[(axis > 600) & (axis < 1800)]))
        for row, offset, stretch, blur, tilt, curvature in zip(
            intensity, *(np.broadcast_to(each, len(intensity)) for each in changes), strict=True
        ):
            if offset or stretch:
                row = CubicSpline(axis, row)(np.clip(axis - offset - stretch * place, axis[0], axis[-1]))
            if blur:
                row = gaussian_filter1d(row, blur / step_cm1, mode="nearest")
            rows.append(row * np.exp(tilt * place + curvature * place**2))
        return np.array(rows)

    def peer_answers(self) -> np.ndarray:
        import ramanspy

        steps = ramanspy.preprocessing
        recipe = steps.Pipeline(
            [
                steps.misc.Cropper(region=self.range_cm1),
                steps.despike.WhitakerHayes(),
                steps.denoise.SavGol(window_length=9, polyorder=3),
                steps.baseline.ARPLS(),
                steps.normalise.Vector(),
            ]
        )
        with warnings.catch_warnings(action="ignore"):
            processed = recipe.apply(ramanspy.SpectralContainer(self.spectra.intensity, self.spectra.axis))
        peer = make_pipeline(PCA(20, svd_solver="full"), LinearDiscriminantAnalysis())
        return cross_val_predict(peer, np.nan_to_num(processed.spectral_data), self.truth, cv=self.folds)


def heading(*names: str) -> None:
    print(f"\n| Cohort | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")


def benches(cohorts: list[Cohort]) -> None:
    heading("Peer", "Ours", "Right, same bench", "Right, changed bench", "Good, refused", "Bad, classified")
    for cohort in cohorts:
        truth, same = cohort.truth, cohort.answers(cohort.spectra.intensity)
        draws = np.random.default_rng(1).uniform(
            (-3, -1.5, 0, -0.15, -0.1), (3, 1.5, 2, 0.15, 0.1), (len(truth), 5)
        )
        shares = (
            cohort.share(cohort.peer_answers() == truth),
            cohort.share(same == truth, ~np.char.startswith(same, "!")),
            cohort.share(same == truth),
            cohort.share(cohort.answers(cohort.changed(*draws.T)) == truth),
        )
        print(f"| {cohort.name} | {' | '.join(f'{each:.3f}' for each in shares)} | {cohort.refusals()} |")


def rises(cohort: Cohort, columns: list[list[np.ndarray]]) -> None:
    """Per column, the largest rise in wrong answers among its versions of the spectra, and its refusals."""
    before, cells = cohort.wrong(cohort.spectra.intensity)[0], []
    for versions in columns:
        wrong, refused = max(map(cohort.wrong, versions))
        cells.append(f"{100 * (wrong - before):+.1f} ({refused:.0%})")
    print(f"| {cohort.name} | {' | '.join(cells)} |")


def changes(cohorts: list[Cohort]) -> None:
    heading("Tilt 20%", "40%", "80%", "Offset 5 cm⁻¹", "10 cm⁻¹", "Stretch 12 cm⁻¹")
    sizes = [(0, 0, 0, tilt, 0) for tilt in (0.2, 0.4, 0.8)] + [(offset, 0, 0, 0, 0) for offset in (5, 10)]
    sizes.append((0, 12, 0, 0, 0))
    for cohort in cohorts:
        rises(cohort, [[cohort.changed(*sign * np.array(size)) for sign in (-1, 1)] for size in sizes])


def contaminants(cohorts: list[Cohort]) -> None:
    heights = (0.03, 0.1, 0.3, 0.6)
    heading(*(f"{height:.0%}" for height in heights), "Cases over 3 points")
    for cohort in cohorts:
        good, own = cohort.spectra, band_heights(cohort.spectra, cohort.range_cm1)
        added = contaminant_spectra(good.axis, cohort.range_cm1, DATA / "standards")
        before = cohort.wrong(good.intensity)[0]
        found = [[cohort.wrong(good.intensity + height * own * each) for each in added] for height in heights]
        cells = [f"{100 * (wrong - before):+.1f} ({refused:.0%})" for wrong, refused in map(max, found)]
        over = np.array(found)[..., 0] - before > 0.03
        print(f"| {cohort.name} | {' | '.join(cells)} | {over.sum()} of {over.size} |")


def narrow(cohorts: list[Cohort]) -> None:
    heading("Range", "Good, refused", "Bad, classified")
    for cohort, range_cm1 in product(cohorts, NARROW_CM1):
        narrowed = Cohort(cohort.name, cohort.settings.kind, range_cm1)
        print(f"| {cohort.name} | {range_cm1[0]}-{range_cm1[1]} | {narrowed.refusals()} |")


def chance(cohorts: list[Cohort], shuffles: int = 4) -> None:
    """The groups of one class get two random labels. Replicates are cut into groups of ten cells."""
    heading("Random labels", "One label offset by 1.5 cm⁻¹", "The same, tuning off")
    for cohort in cohorts:
        few, axis = len(set(cohort.groups)) < 5, cohort.spectra.axis
        rows = np.flatnonzero(few | (cohort.truth == max(cohort.truth)))
        groups = rows // 10 if few else np.unique(cohort.groups[rows], return_inverse=True)[1]
        same, offset, scores = cohort.spectra.intensity[rows], cohort.changed(1.5, 0, 0, 0, 0)[rows], []
        plain = TrainSettings(range=cohort.range_cm1, components=20)
        for seed in range(shuffles):
            labels = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % 2
            columns, moved = {"label": labels, "group": groups}, np.where(labels[:, None], offset, same)
            trials = ((same, cohort.settings), (moved, cohort.settings), (moved, plain))
            models = (train(Spectra(axis, each, columns=columns), settings) for each, settings in trials)
            scores.append([model.info.validation.balanced_accuracy for model in models])
        print(f"| {cohort.name} | {' | '.join(f'{each:.2f}' for each in np.mean(scores, axis=0))} |")


def main() -> None:
    tables = {table.__name__: table for table in (benches, changes, contaminants, narrow, chance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--kind", default="pc-lda")
    parser.add_argument("--cohorts", nargs="*", default=list(COHORTS), choices=list(COHORTS))
    arguments = parser.parse_args()
    cohorts = [Cohort(name, arguments.kind) for name in arguments.cohorts]
    for name in arguments.tables:
        tables[name](cohorts)


if __name__ == "__main__":
    main()
