"""The rule for focal disease: the most severe class that is there, if nothing worse can be.

Classes are counted here from the mildest, as levels. The evidence for a level is the logarithm of the
spectra's mean odds of being at least that severe: the Bayes factor for one such spectrum among them. A few
severe spectra raise it however many mild ones surround them, and it does not drift with their number.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ramanlive.arrays import Bools, Floats, Ints
from ramanlive.models.verdict.answers import Answers
from ramanlive.models.verdict.held_out import HeldOut
from ramanlive.models.verdict.risk import Budget, safe_limit
from ramanlive.models.verdict.rule import REVIEW, STRAYS_OVER_MEAN, ClassRule, stored
from ramanlive.reasons import Reason

# No spectrum is surer than this, so that one stray cannot outweigh a large map.
MAX_LOG_ODDS = 9.0
# Spectra are counted from each of these probabilities. Three from the first bar a milder verdict.
ALARMING, ALARMS = (0.8, 0.99, 0.9998), 3
COMPOSED_SPECIMENS, MAX_COMPOSED_SPECTRA = 1000, 30


class _Tally(NamedTuple):
    """Per specimen and level. For each of ALARMING, `alarms` counts spectra that are at least so severe."""

    evidence: Floats
    votes: Floats
    alarms: Floats

    @classmethod
    def of(cls, sums: Floats, counts: Ints) -> "_Tally":
        _, odds, votes, *alarms = np.hsplit(sums, 3 + len(ALARMING))
        return cls(np.log(odds / counts[:, None]), votes.round(), np.round(alarms))

    def doubt(self, levels: Ints, stray_share: float) -> Floats:
        """The evidence for anything worse than `levels`. Infinite where the counts alone bar them."""
        rows, count = np.arange(len(levels)), self.votes.sum(axis=1)
        worse = np.minimum(levels + 1, self.votes.shape[1] - 1)
        barred = self.alarms[0, rows, worse] >= np.maximum(ALARMS, stray_share * count) - 1e-6
        barred |= self.votes.cumsum(axis=1)[rows, levels] < count / 2
        return np.where(worse == levels, -np.inf, np.where(barred, np.inf, self.evidence[rows, worse]))


class SeverityRule(ClassRule):
    """A level is found from its `rule_in` evidence, and is excluded under its `rule_out`.

    Both have a row for each level after the mildest. The limits allow for the strays among `known_size`
    spectra, as many as the training specimens had. `stray_rates` allow for those among any more: for each
    of ALARMING and each level, they are the share of milder spectra that raised that alarm.
    """

    kind: Literal["severity"] = "severity"
    severity: tuple[str, ...]
    rule_in: list[list[float]]
    rule_out: list[list[float]]
    known_size: int
    stray_rates: list[list[float]]

    @classmethod
    def learn(cls, held_out: HeldOut, order: Ints, budget: Budget, max_milder: float, **shared: Any) -> Self:
        """`order` holds the codes of the classes, mildest first."""
        level_of = np.argsort(order)
        max_milder = min(max_milder, budget.asked / 2)
        features, levels = _features(held_out.outputs, order), level_of[held_out.target]
        sizes = held_out.sizes(MAX_COMPOSED_SPECTRA)
        drawn = held_out.draw(np.hstack([features, np.eye(len(order))[levels]]), sizes)
        composed, stray_share = list(_compose(held_out, features, levels, sizes)), shared["stray_share"]
        rule_in, rule_out = [], []
        for index, (sums, counts, specimens) in enumerate(drawn):
            tally, owners = _Tally.of(sums[:, : -len(order)], counts), held_out.patients[specimens]
            # Part of a specimen is as severe as its own spectra. The whole also answers for the refused ones.
            truth = ((sums[:, -len(order) :] > 0.5) * np.arange(len(order))).max(axis=1)
            truth = np.where(counts == held_out.counts[specimens], level_of[held_out.truth[specimens]], truth)
            ill = truth > 0
            missed = max(max_milder * ill.mean(), 1 / (len(held_out.truth) + 1))
            lowest = _rule_in(tally, truth, owners, budget.aim(missed))
            doubt = tally.doubt(truth - ill, stray_share)
            highest = np.full(len(order) - 1, _rule_out(doubt[ill], owners[ill], max_milder))
            for lesion, donors, tallies in composed:
                for level in range(lesion):
                    doubt = tallies[index].doubt(np.full(len(donors), level), stray_share)
                    highest[level] = min(highest[level], _rule_out(doubt, donors, max_milder))
            # Where both limits have room to spare, they meet half way.
            middle = (lowest + highest) / 2
            rule_in.append(np.maximum(lowest, middle))
            rule_out.append(np.minimum(highest, middle))
        milder = levels[:, None] < np.arange(len(order))
        alarms = _Tally.of(features, np.ones(len(features), dtype=np.int64)).alarms
        stray_rates = ((alarms * milder).sum(axis=1) + 1) / (milder.sum(axis=0) + 1)
        bounds = -MAX_LOG_ODDS - 1, MAX_LOG_ODDS + 1
        return cls(
            max_wrong=budget.stated(limits=2),
            max_milder=Budget(max_milder, budget.patients).stated(),
            groups=budget.patients,
            sizes=sizes,
            rule_in=[stored(row, *bounds) for row in np.transpose(rule_in)],
            rule_out=[stored(row, *bounds) for row in np.transpose(rule_out)],
            known_size=int(np.quantile(held_out.counts, 0.9)),
            stray_rates=[stored(row, 0, 1) for row in stray_rates],
            **shared,
        )

    def features(self, probabilities: Floats, classes: Sequence[str]) -> Floats:
        return _features(probabilities, self._order(classes))

    def codes(self, sums: Floats, counts: Ints, size: int, classes: Sequence[str]) -> Ints:
        tally = _Tally.of(sums, counts)
        found = self._found(tally, counts, size)
        rule_out = np.roll(self._by_level(self.rule_out, size), -1)
        return np.where(
            tally.doubt(found, self.stray_share) < rule_out[found], self._order(classes)[found], -1
        )

    def misses(self, codes: Ints, watched: int, classes: Sequence[str]) -> Bools:
        return np.isin(codes, self._order(classes)[: self.severity.index(classes[watched])])

    def has_valid_shapes(self, classes: Sequence[str]) -> bool:
        rows = len(self.rule_in) == len(self.rule_out) == len(classes) - 1
        rows &= np.shape(self.stray_rates) == (len(ALARMING), len(classes))
        return rows and sorted(self.severity) == sorted(classes) and super().has_valid_shapes(classes)

    def _found(self, tally: _Tally, counts: Ints, size: int) -> Ints:
        """The most severe level with enough evidence, a spectrum of its own, and more alarms than strays."""
        further = np.maximum(counts - self.known_size, 0)[:, None]
        strays = np.array(self.stray_rates)[:, None] * further
        clear = (further == 0) | (tally.alarms > STRAYS_OVER_MEAN * strays + 2 * np.sqrt(strays)).any(axis=0)
        present = (tally.evidence >= self._by_level(self.rule_in, size)) & (tally.votes > 0) & clear
        return np.asarray((present * np.arange(present.shape[1])).max(axis=1))

    def _order(self, classes: Sequence[str]) -> Ints:
        return np.array([classes.index(name) for name in self.severity])

    def _by_level(self, limits: list[list[float]], size: int) -> Floats:
        return np.array([0.0, *(self._at(row, size) for row in limits)])

    def _limits(self) -> list[list[float]]:
        return self.rule_in + self.rule_out

    def _support(self, answers: Answers, code: int) -> Floats:
        own = answers.outputs.argmax(axis=1) == code
        return np.asarray(answers.outputs[own if own.any() else slice(None)].mean(axis=0))

    def _why_not(self, answers: Answers, sums: Floats) -> Reason:
        count = len(answers.outputs)
        tally = _Tally.of(sums, np.array([count]))
        (level,) = self._found(tally, np.array([count]), count)
        suspect = self.severity[level + 1 + tally.votes[0, level + 1 :].argmax()]
        found = f"There is {self.severity[level]}, and the" if level else "The"
        seen = answers.votes()[suspect]
        detail = f" ({seen} of {count} look like it)" if seen else ""
        return Reason("uncertain", f"{found} spectra cannot rule out {suspect}{detail}. {REVIEW}")

    def _settled(self, answers: Answers, remaining: int) -> bool:
        """Only on the most severe class, and only if it stands even when every other spectrum is mild."""
        count = len(answers.outputs)
        sums = self.features(answers.outputs, answers.classes).sum(axis=0, keepdims=True)
        sizes = np.array([[count], [count + remaining]])
        return all(self._found(_Tally.of(sums, size), size, size[0]) == len(self.rule_in) for size in sizes)


def _features(probabilities: Floats, order: Ints) -> Floats:
    """The probabilities, then by level: the odds of that level or worse, the vote, and the alarms."""
    by_level = probabilities[:, order]
    at_least = by_level[:, ::-1].cumsum(axis=1)[:, ::-1]
    least = 1 / (1 + np.exp(MAX_LOG_ODDS))
    bounded = np.clip(at_least, least, 1 - least)
    votes = np.eye(len(order))[by_level.argmax(axis=1)]
    return np.hstack(
        [probabilities, bounded / (1 - bounded), votes, *(at_least >= each for each in ALARMING)]
    )


def _rule_in(tally: _Tally, truth: Ints, patients: Ints, share: float) -> float:
    """The lowest limit at which `share` of all specimens are found too severe."""
    too_severe = (np.arange(tally.votes.shape[1]) > truth[:, None]) & (tally.votes > 0)
    harshest = np.where(too_severe, tally.evidence, -MAX_LOG_ODDS).max(axis=1)
    return safe_limit(harshest, patients, share * len(truth))


def _rule_out(doubt: Floats, patients: Ints, share: float) -> float:
    """The highest limit under which `share` of these specimens, all too severe for it, would be cleared."""
    if not len(doubt):
        return 0.0
    return -safe_limit(-np.minimum(doubt, MAX_LOG_ODDS), patients, share * len(doubt))


def _compose(
    held_out: HeldOut, features: Floats, levels: Ints, sizes: list[int]
) -> Iterator[tuple[int, Ints, list[_Tally]]]:
    """Focal specimens, which a cohort may lack: one patient's mildest spectra, of which from one to half are
    replaced by another's severe ones. Yields the lesion's level, its patients, and a tally for each size.
    """
    random, patients = np.random.default_rng(0), held_out.patients[held_out.specimens]
    present = np.unique(levels).tolist()

    def draw(level: int) -> tuple[Floats, Ints]:
        rows = np.flatnonzero(levels == level)
        rows = rows[np.argsort(patients[rows], kind="stable")]
        names, starts, counts = np.unique(patients[rows], return_index=True, return_counts=True)
        chosen = random.integers(len(names), size=(COMPOSED_SPECIMENS, 1))
        places = random.integers(counts[chosen], size=(COMPOSED_SPECIMENS, MAX_COMPOSED_SPECTRA))
        return features[rows[starts[chosen] + places]].cumsum(axis=1), names[chosen[:, 0]]

    each, share = np.arange(COMPOSED_SPECIMENS), random.random(COMPOSED_SPECIMENS)
    mild, _ = draw(present[0])
    for lesion in present[1:]:
        severe, donors = draw(lesion)
        tallies = []
        for size in np.minimum(sizes, MAX_COMPOSED_SPECTRA):
            last = (share * max(size // 2, 1)).astype(int)
            sums = severe[each, last] + mild[:, size - 1] - mild[each, last]
            tallies.append(_Tally.of(sums, np.full(len(each), size)))
        yield lesion, donors, tallies
