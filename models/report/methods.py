"""A methods paragraph to quote in a paper."""

from ramanlive.models.metrics import Interval, Metrics, QuantityMetrics
from ramanlive.models.model import Model
from ramanlive.models.verdict.rule import in_100


def methods_paragraph(model: Model, blind: Metrics | QuantityMetrics | None = None) -> str:
    """`blind` holds the metrics of a blind test, if the paragraph is to end with it."""
    info, parts, validation = model.info, model.parts, model.info.validation
    recipes = "; ".join(
        ", ".join(step.name for step in each.recipe.steps) or "none"
        for each in (parts.pipeline, *parts.classifier.alternatives)
    )
    settings, kinds = info.settings, " and ".join(sorted({member.kind for member in info.members}))
    cv = settings.get("cv")
    by_folds = isinstance(cv, int) and cv < validation.groups
    tuned = settings.get("tune") and settings.get("components") is None
    sentences = [
        f"{'Simulated spectra' if info.simulated else 'Spectra'} were analysed with ramanlive "
        f"{info.software_version}, from {info.range_cm1[0]:.0f} to {info.range_cm1[1]:.0f} cm⁻¹ "
        f"(preprocessing: {recipes}).",
        f"A {kinds} model of {', '.join(info.classes) or info.target} was trained on {validation.spectra} "
        f"spectra from {validation.groups} groups"
        + (f", of which {len(info.culled)} spectra were left out." if info.culled else "."),
        "Its discriminants included one on Gaussian radial basis functions of the principal component scores."
        if any(member.settings.get("centres") for member in info.members)
        else "",
        "Training included copies under random changes of the axis, resolution and response."
        if tuned and getattr(validation, "changed_bench", None)
        else "",
        f"Variables were selected by {settings['select']} inside each fold."
        if settings.get("select")
        else "",
        f"It was validated by {f'{cv}-fold' if by_folds else 'leave-one-group-out'} cross-validation that "
        f"kept each {'batch' if settings.get('batch') else 'group'}'s spectra together"
        + (", with all settings chosen by inner folds." if tuned else ", with fixed settings."),
        "Spectra unlike the training set were refused.",
        "95% intervals come from 1,000 resamples of the groups.",
        _rule(model),
        _results("In cross-validation", validation),
    ]
    if blind:
        where = f"In a blind test on {blind.spectra} spectra from {blind.groups} other groups"
        sentences.append(_results(where, blind))
    return " ".join(filter(None, sentences))


def _rule(model: Model) -> str:
    rule = model.info.verdict_rule
    if rule is None:
        return ""
    learned = f"set by conformal risk control on held-out groups for at most {in_100(rule.max_wrong)}"
    if rule.kind == "quantity":
        return f"A specimen's value was the mean of its spectra, with an interval {learned} misses."
    which = (
        f"the most severe class present ({' < '.join(rule.severity)})"
        if rule.kind == "severity"
        else "the leading class"
    )
    sentence = f"A specimen's verdict was {which}, or inconclusive, by limits {learned} wrong verdicts."
    if point := rule.sensitivity:
        sentence += (
            f" For a sensitivity of {point.asked:.0%}, a spectrum was called {point.label} from a "
            f"probability of {point.threshold:.3g}."
        )
    return sentence


def _results(where: str, metrics: Metrics | QuantityMetrics) -> str:
    name, value = (
        ("balanced accuracy", metrics.balanced_accuracy)
        if isinstance(metrics, Metrics)
        else ("RMSE", metrics.rmse)
    )
    if value is None:
        return f"{where}, no spectrum was answered."
    sentence = (
        f"{where}, {metrics.refused:.1%} of spectra were refused, and the {name} of the rest was "
        f"{value:.3g}{_within(metrics.interval)}"
    )
    if (own := metrics.per_specimen) and own.right is not None and own.wrong is not None:
        sentence += (
            f"; of {own.specimens} specimens, {own.right:.0%} were right, {own.wrong:.0%} wrong and "
            f"{own.inconclusive:.0%} inconclusive"
        )
    return sentence + "."


def _within(interval: Interval | None) -> str:
    return " (95% interval {:.3g} to {:.3g})".format(*interval) if interval else ""
