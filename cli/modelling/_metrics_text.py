"""Validation figures as text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ramanlive.models import Figures, QuantityFigures


def print_figures(figures: "Figures | QuantityFigures") -> None:
    from ramanlive.models import Figures

    print(f"{figures.spectra} spectra in {figures.groups} groups, {figures.refused:.1%} refused")
    if isinstance(figures, Figures):
        _print_classes(figures)
    else:
        print(f"RMSE {_shown(figures.rmse, figures.interval, '.4g')}")
        print(f"Bias {_shown(figures.bias, None, '.2g')}, R² {_shown(figures.r_squared)}")
    if test := figures.permutation_test:
        print(f"Permutation test: p = {test.p_value:.3g} from {len(test.scores)} shuffles")
    if curve := figures.learning_curve:
        print(
            "Learning curve:", ", ".join(f"{point.score:.3g} with {point.groups} groups" for point in curve)
        )


def _print_classes(figures: "Figures") -> None:
    print(f"Balanced accuracy {_shown(figures.balanced_accuracy, figures.interval)}")
    if specimens := figures.per_specimen:
        print(
            f"Per specimen {_shown(specimens.balanced_accuracy, specimens.interval)}, "
            f"{specimens.inconclusive:.0%} of {specimens.specimens} inconclusive"
        )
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
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print()
    for name, *cells in table:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _shown(value: float | None, interval: tuple[float, float] | None = None, form: str = ".3f") -> str:
    if value is None:
        return "-"
    return f"{value:{form}}" + (f" (95%: {interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
