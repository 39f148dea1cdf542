"""Validation figures as text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ramanlive.models import Figures, QuantityFigures
    from ramanlive.models.verdict.rule import Rule


def print_figures(figures: "Figures | QuantityFigures", rule: "Rule | None") -> None:
    from ramanlive.models import Figures

    print(f"{figures.spectra} spectra in {figures.groups} groups, {figures.refused:.1%} refused")
    if isinstance(figures, Figures):
        print(f"Balanced accuracy {_shown(figures.balanced_accuracy, figures.interval)}")
        for name, bench in (("Same", figures.same_bench), ("Changed", figures.changed_bench)):
            if bench:
                shares = (f"{share:.1%} {outcome}" for outcome, share in bench)
                print(f"{name} bench: {', '.join(shares)}")
    else:
        print(f"RMSE {_shown(figures.rmse, figures.interval, '.4g')}")
        print(f"Bias {_shown(figures.bias, None, '.2g')}, R² {_shown(figures.r_squared)}")
    if own := figures.per_specimen:
        milder = f" ({share:.0%} too mild)" if (share := getattr(own, "milder", None)) is not None else ""
        print(
            f"Per specimen {own.right:.0%} right, {own.wrong:.0%} wrong{milder}, "
            f"{own.inconclusive:.0%} inconclusive, of {own.specimens}"
        )
    if rule:
        print(rule.statement)
    if isinstance(figures, Figures):
        _print_classes(figures)
        _print_operating_points(figures)
    if figures.per_batch:
        _print_batches(figures)
    if test := figures.permutation_test:
        print(f"\nPermutation test: p = {test.p_value:.3g} from {len(test.scores)} shuffles")
    if curve := figures.learning_curve:
        print("\nLearning curve:")
        for point in curve:
            print(f"{point.groups:6} groups  {_shown(point.score, point.interval, '.3g')}")
        for needed in figures.groups_needed:
            print(f"An interval of ±{needed.half_width:.2g} needs about {needed.groups} groups")


def _print_operating_points(figures: "Figures") -> None:
    from ramanlive.models.validation.scoring import OFFERED_SENSITIVITIES

    table = [["Specificity at a sensitivity of", *(f"{share:.0%}" for share in OFFERED_SENSITIVITIES)]]
    for name, points in figures.operating_points.items():
        reaching = (
            next(each for each in points if each.sensitivity >= share) for share in OFFERED_SENSITIVITIES
        )
        table.append([name, *(_shown(each.specificity) for each in reaching)])
    _print_table(table)


def _print_batches(figures: "Figures | QuantityFigures") -> None:
    quantity = hasattr(figures, "rmse")
    table = [["Batch", "Spectra", "Groups", "Refused", "RMSE" if quantity else "Balanced accuracy"]]
    for name, own in figures.per_batch.items():
        score = _shown(own.rmse, form=".4g") if quantity else _shown(own.balanced_accuracy)
        table.append([name, str(own.spectra), str(own.groups), f"{own.refused:.1%}", score])
    _print_table(table)


def _print_classes(figures: "Figures") -> None:
    table = [
        [
            "Class",
            "Sensitivity",
            "Specificity",
            "PPV",
            "NPV",
            "AUC",
            *(f"as {name}" for name in figures.per_class),
        ]
    ]
    for (name, own), answers in zip(figures.per_class.items(), figures.confusion, strict=True):
        rates = (
            own.sensitivity,
            own.specificity,
            own.positive_predictive_value,
            own.negative_predictive_value,
        )
        table.append([name, *(_shown(rate) for rate in (*rates, own.auc)), *map(str, answers)])
    _print_table(table)


def _print_table(table: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print()
    for name, *cells in table:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _shown(value: float | None, interval: tuple[float, float] | None = None, form: str = ".3f") -> str:
    from ramanlive.models.metrics import shown

    return shown(value, form) + (f" (95%: {interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
