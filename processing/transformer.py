"""Steps and recipes inside scikit-learn pipelines. Importing this module imports scikit-learn."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.processing.pipeline import Pipeline
from ramanlive.processing.recipe import Recipe
from ramanlive.processing.steps import Step
from ramanlive.spectra import Spectra


class SpectralTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """One step, or a whole `Recipe`, as a transformer of rows on the axis `shift_cm1`.

    The axis may be left out if no setting is in cm⁻¹. Results are in ascending order, on `axis_`.
    A step's settings can be searched as `step__width_cm1`. A transformer cannot refuse a row: it
    transforms a saturated one like any other, and returns zeros where there is nothing to normalise.
    """

    def __init__(self, step: Step | Recipe, shift_cm1: ArrayLike | None = None) -> None:
        self.step = step
        self.shift_cm1 = shift_cm1

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64, ensure_min_features=2)
        recipe = self.step if isinstance(self.step, Recipe) else Recipe.model_validate({"steps": [self.step]})
        if recipe.needs_shifts and self.shift_cm1 is None:
            raise InputError("a setting is in cm⁻¹, so the transformer needs the axis: give shift_cm1")
        self.pipeline_: Pipeline = recipe.fit(self._spectra(rows))
        self.axis_ = self.pipeline_.axis
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        spectra, recipe = self._spectra(rows), self.pipeline_.recipe
        if len(recipe.steps_on_grid) == len(recipe.steps):
            return self.pipeline_.transform(spectra.intensity)
        return self.pipeline_.apply(spectra).intensity

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([str(shift) for shift in self.axis_.tolist()], dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        nested = (
            {f"step__{name}": value for name, value in self.step if name != "name"}
            if deep and isinstance(self.step, Step)
            else {}
        )
        return dict(super().get_params(deep=False), **nested)

    def set_params(self, **params: Any) -> Self:
        nested = {
            name.removeprefix("step__"): params.pop(name)
            for name in list(params)
            if name.startswith("step__")
        }
        super().set_params(**params)
        if nested:
            self.step = type(self.step).model_validate(dict(self.step) | nested)
        return self

    def _spectra(self, rows: Floats) -> Spectra:
        return Spectra(np.arange(rows.shape[1]) if self.shift_cm1 is None else self.shift_cm1, rows)
