"""What `train` can be told. The fields are named as the command's options."""

import csv
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from ramanlive.errors import describe_invalid
from ramanlive.frozen import Frozen
from ramanlive.models.kinds import AUTO_KINDS, KINDS, Kind
from ramanlive.models.kinds.interface import Priors
from ramanlive.models.selection import SELECTORS, Selector
from ramanlive.processing import Recipe


class TrainSettings(Frozen):
    """Whatever is left unset is chosen inside the folds."""

    kind: str = "pc-lda"
    range: tuple[float, float] | None = Field(None, description="In cm⁻¹, as a pair or as '600:1800'.")
    components: int | None = Field(None, ge=1, description="Also turns all tuning off.")
    shrinkage: float | None = Field(None, ge=0, le=1)
    priors: Priors | None = None
    options: dict[str, Any] = Field({}, description="Other settings of the kind.")
    tune: bool = True
    recipe: Recipe | None = None
    select: str | None = None
    select_options: dict[str, Any] = Field({})
    cv: Literal["loo"] | Annotated[int, Field(ge=2)] = 5
    independent: bool = Field(False, description="Every spectrum comes from a different subject.")
    batch: str | None = Field(None, description="A column of days or instruments, to hold out whole.")
    target: str = Field("label", description="The column to predict.")
    permutations: int = Field(0, ge=0, le=10_000)
    learning_curve: bool = False
    severity: tuple[str, ...] = Field((), description="All classes, from mildest to most severe.")
    max_error: float = Field(
        0.1, gt=0, lt=1, description="The share of specimens that may get a wrong class."
    )
    max_milder: float = Field(0.05, gt=0, lt=1, description="The share that may get too mild a class.")
    sensitivity: tuple[str, Annotated[float, Field(gt=0, lt=1)]] | None = Field(
        None, description="A class and the share of it to find, as a pair or as 'tumour=0.95'."
    )

    @field_validator("sensitivity", mode="before")
    @classmethod
    def _split_sensitivity(cls, value: Any) -> Any:
        if isinstance(value, str):
            if "=" not in value:
                raise ValueError(f"write it as CLASS=SHARE, such as tumour=0.95, not {value!r}")
            return [part.strip() for part in value.rsplit("=", 1)]
        return value

    @field_validator("max_error", "max_milder", "sensitivity", mode="wrap")
    @classmethod
    def _explain_share(cls, value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError as error:
            if error.errors()[0]["type"] not in ("less_than", "greater_than", "float_parsing"):
                raise
            raise ValueError("give a share over 0 and less than 1, such as 0.05 for 5%") from None

    @field_validator("severity", mode="before")
    @classmethod
    def _split_severity(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [
                name.strip() for row in csv.reader(value.splitlines(), skipinitialspace=True) for name in row
            ]
        return value or ()

    @field_validator("range", mode="before")
    @classmethod
    def _split_range(cls, value: Any) -> Any:
        if isinstance(value, str):
            if value.count(":") != 1:
                raise ValueError(f"write it as LOW:HIGH, such as 600:1800, not {value!r}")
            return value.split(":")
        return value

    @field_validator("cv", mode="before")
    @classmethod
    def _check_folds(cls, value: Any) -> Any:
        if value != "loo" and not (str(value).isdecimal() and int(value) >= 2):
            raise ValueError(f"give 'loo' or a number of folds from 2, not {value!r}")
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("the range must run from low to high, such as 600:1800")
        if self.kind not in (*KINDS, "auto"):
            raise ValueError(f"unknown kind {self.kind!r}: use {', '.join(KINDS)} or auto")
        if self.quantitative and (self.severity or self.sensitivity):
            raise ValueError("a quantity has no classes, so no severity or sensitivity")
        if self.select is not None and self.select not in SELECTORS:
            raise ValueError(f"unknown selector {self.select!r}: use {', '.join(SELECTORS)}")
        if self.select is None and self.select_options:
            raise ValueError("settings of a selector need a selector (--select)")
        if self.kind == "auto" and (not self.tuned or self._kind_options().keys() - {"priors"}):
            raise ValueError("kind auto chooses its own settings: name a kind to set them")
        try:
            self.kinds()
            self.selector()
        except ValidationError as error:
            raise ValueError(f"{error.title} setting {describe_invalid(error)}") from None
        return self

    @property
    def tuned(self) -> bool:
        return self.tune and self.components is None

    @property
    def quantitative(self) -> bool:
        return self.kind != "auto" and KINDS[self.kind].quantitative

    def kinds(self) -> list[Kind]:
        options = self._kind_options()
        return [kind(**options) for kind in (AUTO_KINDS if self.kind == "auto" else [KINDS[self.kind]])]

    def selector(self) -> Selector | None:
        return SELECTORS[self.select](**self.select_options) if self.select else None

    def _kind_options(self) -> dict[str, Any]:
        named = {"components": self.components, "shrinkage": self.shrinkage, "priors": self.priors}
        return self.options | {name: value for name, value in named.items() if value is not None}
