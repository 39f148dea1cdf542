"""Classifiers, selection, validation, the gate, the model file and the report."""

import importlib
from typing import TYPE_CHECKING

from ramanlive.models.diagnosis import Diagnosis, Quantity
from ramanlive.models.explanation.bands import DrivingBand
from ramanlive.models.info import ModelInfo
from ramanlive.models.metrics import Metrics, QuantityMetrics
from ramanlive.models.model import Inspection, Model, load_model
from ramanlive.models.settings import TrainSettings
from ramanlive.models.verdict.majority import specimen_verdict
from ramanlive.models.verdict.result import SpecimenQuantity, StatedError, Verdict

if TYPE_CHECKING:
    from ramanlive.models.report.page import blind_test_html, report_html, write_report
    from ramanlive.models.report.tree import tree_rules
    from ramanlive.models.training.procedure import train
    from ramanlive.models.training.standalone_selection import select_variables
    from ramanlive.models.validation.blind_test import blind_test, evaluate
    from ramanlive.models.validation.sealing import seal
else:

    def __getattr__(name):
        """Loaded on first use, since classifying needs none of them."""
        for module in _TRAINING_AND_REPORTS if name in __all__ else ():
            if found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


_TRAINING_AND_REPORTS = (
    "training.procedure",
    "training.standalone_selection",
    "validation.blind_test",
    "validation.sealing",
    "report.page",
    "report.tree",
)
__all__ = [
    "Diagnosis",
    "DrivingBand",
    "Inspection",
    "Metrics",
    "Model",
    "ModelInfo",
    "Quantity",
    "QuantityMetrics",
    "SpecimenQuantity",
    "StatedError",
    "TrainSettings",
    "Verdict",
    "blind_test",
    "blind_test_html",
    "evaluate",
    "load_model",
    "report_html",
    "seal",
    "select_variables",
    "specimen_verdict",
    "train",
    "tree_rules",
    "write_report",
]
