"""Turn a model's parts into the content of its file, and back, checking everything on the way in."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from ramanlive.arrays import Floats
from ramanlive.errors import InputError, describe_invalid
from ramanlive.frozen import Frozen
from ramanlive.models.classifier import Classifier, Member
from ramanlive.models.cohort import MAX_POINTS, MIN_POINTS
from ramanlive.models.contents import ModelContents
from ramanlive.models.explanation.score_map import ScoreMap
from ramanlive.models.file.archive import pack, unpack
from ramanlive.models.file.upgrades import Arrays
from ramanlive.models.fingerprints import SKETCH_SIZE, Fingerprints
from ramanlive.models.gate import Gate
from ramanlive.models.gate.band_shape import BandShape
from ramanlive.models.gate.context import Agreement, ContextCheck, context_recipe
from ramanlive.models.gate.distance import FeatureDistance
from ramanlive.models.gate.residuals import Residuals
from ramanlive.models.gate.second_look import SecondLook
from ramanlive.models.info import Evidence, ModelInfo
from ramanlive.models.kinds import PREDICTORS
from ramanlive.models.metrics import Metrics
from ramanlive.models.selection import Selection
from ramanlive.processing import Pipeline, Recipe

KNOWN_ANSWER_TOLERANCE = 1e-5


class _Document(Frozen):
    info: ModelInfo
    recipes: list[Recipe]
    predictors: list[str]
    selection_rmsecv: float | None


def encode(parts: ModelContents) -> bytes:
    pipelines = [parts.pipeline, *parts.classifier.alternatives]
    predictors = [member.predictor for member in parts.classifier.members]
    folders: dict[str, Arrays] = {
        "check": {"spectra": parts.probes, "answers": parts.answers_to_probes()},
        "gate": vars(parts.gate.band_shape),
        "distance": vars(parts.gate.distance),
        "residuals": vars(parts.gate.residuals),
        "score_map": vars(parts.score_map),
        "evidence": vars(parts.evidence),
        "fingerprints": vars(parts.fingerprints),
        **{f"recipe{index}": pipeline.arrays() for index, pipeline in enumerate(pipelines)},
        **{f"member{index}": predictor.arrays() for index, predictor in enumerate(predictors)},
    }
    arrays: Arrays = {"grid_cm1": parts.pipeline.grid_cm1}
    if context := parts.gate.context:
        arrays["context_cm1"], folders["context"] = context.pipeline.grid_cm1, vars(context.band_shape)
        folders["context_recipe"], folders["agreement"] = context.pipeline.arrays(), vars(context.agreement)
    if parts.gate.second_look:
        folders["second_look"] = parts.gate.second_look.arrays()
    if parts.selection:
        arrays["variables"], folders["traces"] = parts.selection.variables, parts.selection.traces
    arrays |= {f"{folder}/{name}": array for folder, held in folders.items() for name, array in held.items()}
    document = _Document(
        info=parts.info,
        recipes=[pipeline.recipe for pipeline in pipelines],
        predictors=[predictor.name for predictor in predictors],
        selection_rmsecv=parts.selection.rmsecv if parts.selection else None,
    )
    return pack(document.model_dump(mode="json"), arrays)


def decode(data: bytes) -> ModelContents:
    try:
        fields, arrays = unpack(data)
        parts = _assemble(fields, arrays)
        _check_shapes(parts)
        expected = arrays["check/answers"]
        # An older format knows only the first of the answers.
        answer = parts.answers_to_probes()[:, : expected.shape[1]]
    except InputError:
        raise
    except ValidationError as error:
        raise InputError(f"its contents are not valid ({describe_invalid(error)})") from None
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"its contents are not valid ({error})") from None
    tolerance = KNOWN_ANSWER_TOLERANCE
    if answer.shape != expected.shape or not np.allclose(answer, expected, rtol=tolerance, atol=tolerance):
        raise InputError("it no longer gives the answer that it gave when it was trained: train it again")
    return parts


def _assemble(fields: Any, arrays: Arrays) -> ModelContents:
    def folder(name: str) -> Arrays:
        return {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{name}/")}

    document, grid_cm1 = _Document.model_validate(fields), _grid(arrays["grid_cm1"])
    if unknown := set(document.predictors) - set(PREDICTORS):
        raise InputError(f"this ramanlive has no predictor {unknown.pop()!r}: upgrade ramanlive")
    pipeline, *alternatives = (
        Pipeline.restore(recipe, grid_cm1, folder(f"recipe{index}"))
        for index, recipe in enumerate(document.recipes)
    )
    selection = None
    if document.selection_rmsecv is not None:
        selection = Selection(arrays["variables"], document.selection_rmsecv, folder("traces"))
    context = None
    if "context_cm1" in arrays:
        wide = Pipeline.restore(context_recipe(), _grid(arrays["context_cm1"]), folder("context_recipe"))
        context = ContextCheck(wide, BandShape(**folder("context")), Agreement(**folder("agreement")))
    members = tuple(
        Member(member.recipe, PREDICTORS[name](**folder(f"member{index}")), member.weight)
        for index, (name, member) in enumerate(zip(document.predictors, document.info.members, strict=True))
    )
    return ModelContents(
        info=document.info,
        pipeline=pipeline,
        gate=Gate(
            BandShape(**folder("gate")),
            FeatureDistance(**folder("distance")),
            Residuals(**folder("residuals")),
            context,
            SecondLook(**folder("second_look")) if folder("second_look") else None,
        ),
        classifier=Classifier(tuple(alternatives), selection.variables if selection else None, members),
        selection=selection,
        score_map=ScoreMap(**folder("score_map")),
        evidence=Evidence(**folder("evidence")),
        fingerprints=Fingerprints(**folder("fingerprints")),
        probes=arrays["check/spectra"],
    )


def _grid(grid_cm1: Floats) -> Floats:
    if grid_cm1.ndim != 1 or not MIN_POINTS <= len(grid_cm1) <= MAX_POINTS or np.diff(grid_cm1).min() <= 0:
        raise ValueError("the grid is not a rising axis")
    return grid_cm1


def _check_shapes(parts: ModelContents) -> None:
    """Compiled kernels do not check their indices, so this comes before any of them runs."""
    points, classes, classifier = len(parts.pipeline.axis), parts.info.classes, parts.classifier
    outputs, recipes = max(len(classes), 1), 1 + len(classifier.alternatives)
    variables = np.arange(points) if classifier.variables is None else classifier.variables
    score_map, evidence = parts.score_map, parts.evidence
    checks = {
        "classes": len(set(classes)) == len(classes) != 1
        and bool(classes) == isinstance(parts.info.validation, Metrics),
        "recipes": all(len(each.axis) == points for each in classifier.alternatives),
        "gate": parts.gate.has_valid_shapes(len(parts.pipeline.grid_cm1), recipes, points),
        "variables": variables.ndim == 1
        and variables.dtype == np.int64
        and np.isin(variables, range(points)).all(),
        "predictors": classifier.members
        and all(
            0 <= member.recipe < recipes and member.predictor.has_valid_shapes(len(variables), outputs)
            for member in classifier.members
        ),
        "score map": (score_map.loadings.shape, score_map.offset.shape) == ((2, points), (2,))
        and score_map.points.shape == (*score_map.codes.shape, 2),
        "verdict rule": not parts.info.verdict_rule or parts.info.verdict_rule.has_valid_shapes(classes),
        "class means": evidence.class_means.shape == evidence.class_spreads.shape == (outputs, points),
        "fingerprints": parts.fingerprints.sketches.shape[1:] == (SKETCH_SIZE,),
        "held-out answers": evidence.held_out.shape == (*evidence.target.shape, outputs)
        and evidence.answered.shape == evidence.target.shape,
    }
    if wrong := [name for name, passed in checks.items() if not passed]:
        raise ValueError(f"the {wrong[0]} and the rest do not fit together")
