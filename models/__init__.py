"""Classifiers, selection, validation, the gate, the model file and the report."""

from ramanlive.models.bands import Band
from ramanlive.models.diagnosis import Diagnosis, Quantity
from ramanlive.models.evaluation import evaluate
from ramanlive.models.figures import Figures, QuantityFigures
from ramanlive.models.info import ModelInfo
from ramanlive.models.model import Inspection, Model, load_model
from ramanlive.models.report import report_html, write_report
from ramanlive.models.report_tree import tree_rules
from ramanlive.models.sealing import seal
from ramanlive.models.selection.alone import select_variables
from ramanlive.models.settings import TrainSettings
from ramanlive.models.training import train
from ramanlive.models.verdict import Verdict, specimen_verdict

__all__ = [
    "Band",
    "Diagnosis",
    "Figures",
    "Inspection",
    "Model",
    "ModelInfo",
    "Quantity",
    "QuantityFigures",
    "TrainSettings",
    "Verdict",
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
