"""Right, wrong and inconclusive verdicts on held-out patients.

uv run python benchmarks/validation/verdicts.py [people] [focal] [cohorts] [--kind pc-lda] [--cohorts 200]

RAMANLIVE_TEST_DATA names the folder of measured spectra.
"""

import argparse
import itertools
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from ramanlive import Spectra, read
from ramanlive.models import TrainSettings, evaluate, train
from ramanlive.specimens import specimen_rows
from ramanlive.station.demo import simulate_cohort

DATA = Path(os.environ.get("RAMANLIVE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
# The orders only serve to compose focal specimens.
COHORTS = {
    "Saliva": ("saliva_covid.csv", (401, 1600), ("CTRL", "COV-", "COV+")),
    "Serum": ("serum_covid.csv", (600, 1800), ("Healthy", "Suspected", "COVID")),
    "E. coli": ("ecoli_growth_phase.csv", (600, 1800), ("lag", "log", "stat")),
}


def held_out(name, seed=0, **settings):
    """Each fold's model, with the true class and the diagnoses of each of its held-out patients' classes."""
    file, range_cm1, _ = COHORTS[name]
    spectra = read(DATA / "labelled" / file)
    labels, groups = spectra.columns["label"], spectra.columns["group"]
    folds = StratifiedGroupKFold(min(5, len(set(groups))), shuffle=True, random_state=seed)
    for training, test in folds.split(labels, labels, groups):
        model = train(spectra[training], TrainSettings(range=range_cm1, **settings))
        yield model, diagnosed(model, spectra[test])


def diagnosed(model, spectra):
    diagnoses, labels = model.classify(spectra), spectra.columns["label"]
    return [
        (label, [diagnoses[row] for row in rows[labels[rows] == label]])
        for rows in specimen_rows(spectra).values()
        for label in np.unique(labels[rows])
    ]


def right_and_wrong(pairs):
    return np.mean([(called == truth, called not in (truth, None)) for truth, called in pairs], axis=0)


def shares(pairs):
    return "{:.0%} | {:.1%}".format(*right_and_wrong(pairs))


def dealing(name, seed, kind):
    """Right and wrong from all spectra, the same until sure, and the share of the spectra which that used."""
    whole, early, used, planned = [], [], 0, 0
    for model, specimens in held_out(name, seed, kind=kind):
        for truth, own in specimens:
            count = next(n for n in range(1, len(own) + 1) if model.settled(own[:n], len(own)))
            whole.append((truth, model.verdict(own).label))
            early.append((truth, model.verdict(own[:count]).label))
            used, planned = used + count, planned + len(own)
    return *right_and_wrong(whole), *right_and_wrong(early), used / planned


def people(arguments):
    print("\n| Cohort | Right | Wrong | Until sure: right | Wrong | Spectra used |")
    print("|---|---|---|---|---|---|")
    for name in ("Saliva", "Serum"):
        dealings = 100 * np.array([dealing(name, seed, arguments.kind) for seed in range(arguments.seeds)])
        cells = (f"{each.mean():.1f}% ({each.min():.1f} to {each.max():.1f})" for each in dealings.T)
        print(f"| {name} | {' | '.join(cells)} |")
        print(f"| {name}, first dealing | {' | '.join(f'{each:.1f}%' for each in dealings[0])} |", flush=True)


def focal(arguments):
    """From one to half of a milder patient's spectra are replaced by a more severe patient's."""
    print(
        "\n| Cohort | Focal: right | Wrong | Too mild | Stated | 3 sure, yet mildest | Pure: right | Wrong |"
    )
    print("|---|---|---|---|---|---|---|---|")
    random, grades = np.random.default_rng(0), ("healthy", "low grade", "high grade")
    simulated = (train(simulate_cohort(seed=seed), TrainSettings(severity=grades)) for seed in range(4))
    unseen = simulate_cohort(30, 20, seed=99)
    sources = {
        name: held_out(name, kind=arguments.kind, severity=order) for name, (*_, order) in COHORTS.items()
    }
    sources["Simulator"] = ((model, diagnosed(model, unseen)) for model in simulated)
    for name, folds in sources.items():
        mixed, pure, milder, missed = [], [], [], 0
        for model, specimens in folds:
            order, stated = model.info.verdict_rule.severity, model.info.verdict_rule.max_milder
            pure += [(truth, model.verdict(own).label) for truth, own in specimens]
            pools = [[own for truth, own in specimens if truth == label] for label in order]
            for _ in range(600):
                host, lesion = np.sort(random.choice(len(order), 2, replace=False))
                size = random.integers(4, 31)
                severe = random.integers(1, size // 2 + 1)
                own = []
                for level, count in ((lesion, severe), (host, size - severe)):
                    donor = pools[level][random.integers(len(pools[level]))]
                    own += [
                        donor[row] for row in random.choice(len(donor), count, replace=count > len(donor))
                    ]
                called = model.verdict(own).label
                mixed.append((order[lesion], called))
                milder.append(called in order[:lesion])
                confident = sum(
                    each.label in order[1:] and each.probabilities[each.label] >= 0.8 for each in own
                )
                missed += confident >= 3 and called == order[0]
        print(
            f"| {name} | {shares(mixed)} | {np.mean(milder):.1%} | {stated:.0%} "
            f"| {missed} | {shares(pure)} |",
            flush=True,
        )


def generated(random, patients, spectra, effect, *, is_focal, prefix=""):
    """Three classes that differ in two of ten bands. Patients vary by 7% in each band, and spectra by 7%."""
    shift_cm1, centres = np.linspace(600, 1800, 120), np.linspace(680, 1720, 10)
    classes = np.repeat(np.arange(patients) % 3, spectra).reshape(patients, spectra)
    if is_focal:
        classes[np.arange(spectra) >= random.integers(1, spectra + 1, (patients, 1))] = 0
    heights = random.lognormal(0, 0.07, (patients, 1, 10)) * random.lognormal(
        0, 0.07, (patients, spectra, 10)
    )
    heights[..., 2] *= 1 + effect * (classes > 0)
    heights[..., 6] *= 1 + effect * (classes > 1)
    signal = heights.reshape(-1, 10) @ (1 / (1 + ((shift_cm1 - centres[:, None]) / 18) ** 2))
    groups = [f"{prefix}{number}" for number in np.arange(patients).repeat(spectra)]
    columns = {"label": np.array(list("abc"))[classes.ravel()], "group": groups}
    return Spectra(shift_cm1, 1000 * (signal + 1 + random.normal(0, 0.02, signal.shape)), columns=columns)


def cohorts(arguments):
    """Every model is tested on 300 new patients, with another number of spectra than it was trained on."""
    results = defaultdict(list)
    plans = itertools.cycle(itertools.product((0.15, 0.3, 0.6), (6, 12, 30, 90), (False, True)))
    for seed, (effect, patients, is_focal) in zip(range(arguments.cohorts), plans, strict=False):
        random = np.random.default_rng(seed)
        trained, tested = random.choice([3, 8, 20]), random.choice([2, 5, 12, 60])
        settings = TrainSettings(severity="a,b,c" if is_focal else ())
        model = train(generated(random, patients, trained, effect, is_focal=is_focal), settings)
        own = evaluate(
            model, generated(random, 300, tested, effect, is_focal=is_focal, prefix="new")
        ).per_specimen
        error = model.info.verdict_rule.error
        row = (
            own.right,
            own.wrong,
            error.wrong,
            own.wrong <= error.wrong,
            own.milder or 0,
            error.milder or 0,
        )
        results[is_focal, patients].append(row)
    print(
        "\n| Disease | Patients | Cohorts | Right | Wrong | Stated | Cohorts within it | Too mild | Stated |"
    )
    print("|---|---|---|---|---|---|---|---|---|")
    for (is_focal, patients), rows in sorted(results.items()):
        right, wrong, stated, within, milder, most_milder = np.mean(rows, axis=0)
        print(
            f"| {'focal' if is_focal else 'uniform'} | {patients} | {len(rows)} | {right:.0%} | {wrong:.1%} "
            f"| {stated:.0%} | {within:.0%} | "
            + (f"{milder:.1%} | {most_milder:.0%} |" if is_focal else "| |")
        )


def main():
    parts = {part.__name__: part for part in (people, focal, cohorts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--kind", default="pc-lda")
    parser.add_argument("--seeds", type=int, default=1, help="Ways of dealing people into folds.")
    parser.add_argument("--cohorts", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
