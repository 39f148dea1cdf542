"""Validation metrics as text."""

from ramanlive.models.metrics import Metrics, QuantityMetrics, shown
from ramanlive.models.validation.scoring import OFFERED_SENSITIVITIES
from ramanlive.models.verdict.rule import Rule


def print_metrics(metrics: Metrics | QuantityMetrics, rule: Rule | None) -> None:
    print(f"{metrics.spectra} spectra in {metrics.groups} groups, {metrics.refused:.1%} refused")
    if isinstance(metrics, Metrics):
        print(f"Balanced accuracy {_shown(metrics.balanced_accuracy, metrics.interval)}")
        for name, bench in (("Same", metrics.same_bench), ("Changed", metrics.changed_bench)):
            if bench:
                shares = (f"{share:.1%} {outcome}" for outcome, share in bench)
                print(f"{name} bench: {', '.join(shares)}")
    else:
        print(f"RMSE {_shown(metrics.rmse, metrics.interval, '.4g')}")
        print(f"Bias {_shown(metrics.bias, None, '.2g')}, R² {_shown(metrics.r_squared)}")
    if own := metrics.per_specimen:
        milder = f" ({share:.0%} too mild)" if (share := getattr(own, "milder", None)) is not None else ""
        print(
            f"Per specimen {own.right:.0%} right, {own.wrong:.0%} wrong{milder}, "
            f"{own.inconclusive:.0%} inconclusive, of {own.specimens}"
        )
    if rule:
        print(rule.statement)
    if isinstance(metrics, Metrics):
        _print_classes(metrics)
        _print_operating_points(metrics)
    if metrics.per_batch:
        _print_batches(metrics)
    if test := metrics.permutation_test:
        print(f"\nPermutation test: p = {test.p_value:.3g} from {len(test.scores)} shuffles")
    if curve := metrics.learning_curve:
        print("\nLearning curve:")
        for point in curve:
            print(f"{point.groups:6} groups  {_shown(point.score, point.interval, '.3g')}")
        for needed in metrics.groups_needed:
            print(f"An interval of ±{needed.half_width:.2g} needs about {needed.groups} groups")


def _print_operating_points(metrics: Metrics) -> None:
    table = [["Specificity at a sensitivity of", *(f"{share:.0%}" for share in OFFERED_SENSITIVITIES)]]
    for name, points in metrics.operating_points.items():
        table.append([name, *(_shown(each.specificity) for each in points)])
    _print_table(table)


def _print_batches(metrics: Metrics | QuantityMetrics) -> None:
    quantity = hasattr(metrics, "rmse")
    table = [["Batch", "Spectra", "Groups", "Refused", "RMSE" if quantity else "Balanced accuracy"]]
    for name, own in metrics.per_batch.items():
        score = _shown(own.rmse, form=".4g") if quantity else _shown(own.balanced_accuracy)
        table.append([name, str(own.spectra), str(own.groups), f"{own.refused:.1%}", score])
    _print_table(table)


def _print_classes(metrics: Metrics) -> None:
    called = (f"as {name}" for name in metrics.per_class)
    table = [["Class", "Sensitivity", "Specificity", "PPV", "NPV", "AUC", *called]]
    for (name, own), answers in zip(metrics.per_class.items(), metrics.confusion, strict=True):
        predictive = own.positive_predictive_value, own.negative_predictive_value
        rates = own.sensitivity, own.specificity, *predictive, own.auc
        table.append([name, *map(_shown, rates), *map(str, answers)])
    _print_table(table)


def _print_table(table: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print()
    for name, *cells in table:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def _shown(value: float | None, interval: tuple[float, float] | None = None, form: str = ".3f") -> str:
    return shown(value, form) + (f" (95%: {interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
