"""Baseline removal."""

import inspect
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ramanlive.arrays import Floats
from ramanlive.errors import InputError
from ramanlive.kernels import whittaker
from ramanlive.kernels.rowwise import polynomial_floors
from ramanlive.processing._resampling import Interpolation
from ramanlive.processing.steps.base import Block, Learned, Operation, Step, polynomials, spacing
from ramanlive.reasons import Reason

# A stiffer penalty drowns the weights in rounding, so the baseline is then fitted to fewer, averaged points.
_LONGEST_PERIOD_POINTS = 3000
_NO_BASELINE = Reason("unfamiliar", "No baseline fits the spectrum. Check the sample and the focus.")


class _Penalised(Step):
    stiffness_cm1: float = Field(300.0, ge=1, le=1e6)
    lam: float | None = Field(None, ge=1e-3, le=whittaker.MAX_LAM)
    max_iter: int = Field(50, ge=0, le=1000)
    tol: float = Field(1e-3, ge=0)
    uses_neighbours: ClassVar[bool] = True

    @property
    def needs_shifts(self) -> bool:
        return self.lam is None

    def _subtraction(self, axis: Floats, method: int, asymmetry: float = 0.0) -> Operation:
        period_points = self.stiffness_cm1 / spacing(axis)
        thinning = (
            1 if self.lam else max(min(int(period_points / _LONGEST_PERIOD_POINTS) + 1, axis.size // 256), 1)
        )
        points = axis.size // thinning
        lam = self.lam or whittaker.lam_for(period_points * (points - 1) / (axis.size - 1))
        settings = (lam, method, asymmetry, self.max_iter, self.tol)
        maps = None
        if thinning > 1:
            every, fewer = np.linspace(0, 1, axis.size), np.linspace(0, 1, points)
            maps = Interpolation.between(every, fewer), Interpolation.between(fewer, every)

        def subtract(block: Block) -> None:
            rows = maps[0].of(block.intensity) if maps else block.intensity
            baseline = np.empty_like(rows)
            whittaker.fit_curves(rows, *settings, baseline)
            block.subtract(maps[1].of(baseline) if maps else baseline)

        return subtract


class Asls(_Penalised):
    """Asymmetric least squares (Eilers and Boelens, 2005): the baseline runs under the noise.

    Parameters
    ----------
    asymmetry
        The weight of points above the baseline. Lower pushes it further down.
    stiffness_cm1
        The period of the finest ripple that the baseline follows, at half its height. Raise it if broad bands
        are being eaten, and lower it if fluorescence is left.
    lam
        pybaselines' penalty, in place of `stiffness_cm1`. Its effect depends on the spacing of the points.
    max_iter
        The most rounds of reweighting. The last fit is used if it has not settled by then.
    tol
        The fit has settled once it changes by less than this share. Higher is faster, and coarser.
    """

    name: Literal["asls"] = "asls"
    asymmetry: float = Field(0.01, gt=0, lt=1)

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return self._subtraction(axis, whittaker.ASLS, self.asymmetry)


class Arpls(_Penalised):
    """Asymmetrically reweighted penalised least squares (Baek et al., 2015): runs through the noise.

    Parameters
    ----------
    stiffness_cm1
        The period of the finest ripple that the baseline follows, at half its height. Raise it if broad bands
        are being eaten, and lower it if fluorescence is left.
    lam
        pybaselines' penalty, in place of `stiffness_cm1`. Its effect depends on the spacing of the points.
    max_iter
        The most rounds of reweighting. The last fit is used if it has not settled by then.
    tol
        The fit has settled once it changes by less than this share. Higher is faster, and coarser.
    """

    name: Literal["arpls"] = "arpls"
    stiffness_cm1: float = Field(150.0, ge=1, le=1e6)

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return self._subtraction(axis, whittaker.ARPLS)


class Airpls(_Penalised):
    """Adaptive iteratively reweighted penalised least squares (Zhang et al., 2010).

    Parameters
    ----------
    stiffness_cm1
        The period of the finest ripple that the baseline follows, at half its height. Raise it if broad bands
        are being eaten, and lower it if fluorescence is left.
    lam
        pybaselines' penalty, in place of `stiffness_cm1`. Its effect depends on the spacing of the points.
    max_iter
        The most rounds of reweighting. The last fit is used if it has not settled by then.
    tol
        The fit has settled once it changes by less than this share. Higher is faster, and coarser.
    """

    name: Literal["airpls"] = "airpls"

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        return self._subtraction(axis, whittaker.AIRPLS)


class Modpoly(Step):
    """The modified polynomial of Lieber and Mahadevan-Jansen (2003).

    Parameters
    ----------
    order
        Of the polynomial. Higher follows more of the background, and of broad bands.
    max_iter
        The most rounds of reweighting. The last fit is used if it has not settled by then.
    tol
        The fit has settled once it changes by less than this share. Higher is faster, and coarser.
    """

    name: Literal["modpoly"] = "modpoly"
    order: int = Field(5, ge=0, le=20)
    max_iter: int = Field(250, ge=0, le=10_000)
    tol: float = Field(1e-3, ge=0)

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        basis = polynomials(axis, self.order)
        return lambda block: block.subtract(
            polynomial_floors(block.intensity, basis, self.max_iter, self.tol)
        )


class Pybaselines(Step):
    """Any baseline of the pybaselines library, at that library's speed.

    Parameters
    ----------
    method
        A method of `pybaselines.Baseline`, such as "snip".
    settings
        Its keyword arguments, in pybaselines' own names and units.
    """

    name: Literal["pybaselines"] = "pybaselines"
    method: str
    settings: dict[str, bool | int | float | str | tuple[int | float | tuple[float, ...], ...]] = Field(
        default_factory=dict
    )
    uses_neighbours: ClassVar[bool] = True

    def __hash__(self) -> int:
        return hash((self.method, frozenset(self.settings.items())))

    @staticmethod
    def methods() -> list[str]:
        from pybaselines import Baseline

        return [name for name in dir(Baseline) if name[0] != "_" and callable(getattr(Baseline, name))]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        from pybaselines import Baseline

        if self.method not in self.methods():
            raise ValueError(f"pybaselines has no method {self.method!r}: use {', '.join(self.methods())}")
        # Some methods take any keyword, so a misspelt setting would pass unnoticed.
        parameters = list(inspect.signature(getattr(Baseline, self.method)).parameters.values())[2:]
        known = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]
        if unknown := sorted(self.settings.keys() - set(known)):
            raise ValueError(f"{self.method} has no setting {unknown[0]!r}: it has {', '.join(known)}")
        return self

    def prepare(self, axis: Floats, learned: Learned) -> Operation:
        from pybaselines import Baseline

        def new_fitter() -> Any:
            """One per block, as a `Baseline` keeps state that threads must not share."""
            return getattr(Baseline(axis, check_finite=False, assume_sorted=True), self.method)

        places = np.linspace(-1, 1, axis.size)
        trial = (
            2 + places + 1 / (1 + (30 * places) ** 2) + np.random.default_rng(0).normal(0, 0.01, axis.size)
        )
        try:
            new_fitter()(trial, **self.settings)
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
            raise InputError(f"pybaselines cannot run {self.method} with these settings: {error}") from None

        def subtract(block: Block) -> None:
            fit, baseline = new_fitter(), block.intensity.copy()
            for row, y in enumerate(block.intensity):
                try:
                    if y.min() < y.max():
                        baseline[row] = fit(y, **self.settings)[0]
                except (ValueError, LookupError, ArithmeticError):
                    block.reasons.setdefault(row, _NO_BASELINE)
            block.subtract(baseline)

        return subtract
