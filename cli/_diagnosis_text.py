"""A diagnosis or a verdict as text."""

from typing import Any


def diagnosis_line(answer: dict[str, Any]) -> str:
    """`answer` is the JSON form."""
    if answer["reasons"]:
        reasons = " ".join(f"[{reason['code']}] {reason['message']}" for reason in answer["reasons"])
        return f"{answer['outcome']} {reasons}"
    if quantity := answer.get("quantity"):
        error = f" (RMSECV {quantity['rmsecv']:.2g})" if quantity.get("rmsecv") is not None else ""
        error = " ({:.5g} to {:.5g})".format(*quantity["interval"]) if quantity.get("interval") else error
        line = f"{quantity['name']} {quantity['value']:.5g}{error}"
    else:
        line = f"{answer['label']} ({answer['probabilities'][answer['label']]:.2f})"
        line += " uncertain" if answer.get("uncertain") else ""
    for band in answer.get("bands", ()):
        line += f"\n    {band['shift_cm1']:6.0f} cm⁻¹ {band['direction']:6} {band['contribution']:+.2g}"
        line += f"  {band['assignment']}" if band["assignment"] else ""
    return line


def verdict_line(verdict: dict[str, Any]) -> str:
    """`verdict` is the JSON form."""
    if verdict["reasons"]:
        return diagnosis_line(verdict)
    agreeing = verdict["votes"].get(verdict["label"], verdict["answered"])
    return f"{diagnosis_line(verdict)}, by {agreeing} of {verdict['spectra']} spectra"
