"""A feedback network (Elman, Cognitive Science 14, 179, 1990) that reads a spectrum window by window.

Its state after each window feeds the next. The classes are read from all the states, since bands that
matter lie anywhere along the spectrum and the last state alone forgets the early ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from ramanlive.arrays import Floats
from ramanlive.kernels.rowwise import project
from ramanlive.kernels.scores import affine
from ramanlive.kernels.wide_layer import WideLayer
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.kinds.interface import Kind, Predictor

MAX_UNITS, MAX_WINDOWS = 256, 256
# Weights on a window, on the state before it, the units' biases, weights on all states, the classes' biases.
Weights = list[Floats]


@dataclass(frozen=True, eq=False)
class Recurrence(Predictor):
    """For p inputs in t windows of w, h units and k classes.

    Attributes
    ----------
    axes : (p, features)
        Turn features into the inputs. With no rows, the features are the inputs.
    centre, scale : (p,)
    inputs, feedback, biases : (h, w), (h, h), (h,)
    outputs, offset : (k, t * h), (k,)
    """

    name: ClassVar[str] = "recurrence"
    axes: Floats
    centre: Floats
    scale: Floats
    inputs: Floats
    feedback: Floats
    biases: Floats
    outputs: Floats
    offset: Floats

    def scores(self, features: Floats) -> Floats:
        if len(self.axes):
            features = project(features, self.axes)
        windows = _windows((features - self.centre) * self.scale, self.inputs.shape[1])
        states = _states(windows, *self._wide_layers)
        return affine(_side_by_side(states), self.outputs, self.offset)

    @cached_property
    def _wide_layers(self) -> tuple[WideLayer, WideLayer]:
        return WideLayer(self.inputs, self.biases), WideLayer(self.feedback, np.zeros(len(self.biases)))

    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        if self.axes.ndim != 2 or self.inputs.ndim != 2 or not self.inputs.size:
            return False
        count, (hidden, width) = len(self.axes) or feature_count, self.inputs.shape
        scaling = (len(self.axes), feature_count), (count,), (count,)
        shapes = *scaling, *_shapes(count, hidden, width, output_count)
        return self._has_shapes(**dict(zip(self.arrays(), shapes, strict=True)))


class Rnn(Kind):
    """A feedback (recurrent) network, trained by L-BFGS with back-propagation through time.

    Parameters
    ----------
    components
        Read this many principal component scores, in order, in place of the spectrum.
    windows
        The spectrum is read in about this many equal stretches. More are narrower, and slower.
    hidden
        Units in the state. More carry more detail of each window.
    penalty
        The L2 penalty on the weights. A higher one gives a smoother model, for few patients.
    epochs
        The most steps of L-BFGS, each over the whole training set.
    seed
        Of the starting weights.
    """

    name: ClassVar[str] = "rnn"

    components: int | None = Field(None, ge=1)
    windows: int = Field(24, ge=1, le=MAX_WINDOWS)
    hidden: int = Field(12, ge=1, le=MAX_UNITS)
    penalty: float = Field(3.0, ge=0, le=1e6)
    epochs: int = Field(60, ge=1, le=10_000)
    seed: int = Field(0, ge=0, lt=2**32)

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"penalty": 3.0}, {"penalty": 20.0}]

    def fit(self, samples: TrainingSet) -> Predictor:
        from scipy.optimize import minimize

        axes = samples.principal(self.components)[1] if self.components else samples.features[:0]
        features = samples.features @ axes.T if len(axes) else samples.features
        centre, spread = features.mean(axis=0), features.std(axis=0)
        # Full autoscaling would make the noise between the bands as loud as they are.
        scale = 2 / (spread + (spread.mean() or 1))
        width = -(-len(centre) // self.windows)
        windows = _windows((features - centre) * scale, width)
        shapes = _shapes(len(centre), self.hidden, width, samples.class_count)
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        truth, importance = np.eye(samples.class_count)[samples.target], self.sample_weights(samples)

        def unflatten(flat: Floats) -> Weights:
            return [
                part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)
            ]

        def objective(flat: Floats) -> tuple[float, Floats]:
            loss, slopes = _loss_and_slopes(unflatten(flat), windows, truth, importance, self.penalty)
            return loss / len(samples), np.concatenate(slopes, axis=None) / len(samples)

        random = np.random.default_rng(self.seed)
        start = [random.normal(0, 0.3 / np.sqrt(shape[-1]), shape) * (len(shape) - 1) for shape in shapes]
        limit = {"maxiter": self.epochs}
        found = minimize(
            objective, np.concatenate(start, axis=None), method="L-BFGS-B", jac=True, options=limit
        )
        return Recurrence(axes.copy(), centre, scale, *unflatten(found.x))


def _shapes(features: int, hidden: int, width: int, classes: int) -> list[tuple[int, ...]]:
    windows = -(-features // width)
    return [(hidden, width), (hidden, hidden), (hidden,), (classes, windows * hidden), (classes,)]


def _windows(features: Floats, width: int) -> Floats:
    """(t, n, w), with zeros after the last feature."""
    padded = np.pad(features, ((0, 0), (0, -features.shape[1] % width)))
    return np.ascontiguousarray(padded.reshape(len(padded), padded.shape[1] // width, width).swapaxes(0, 1))


def _states(windows: Floats, read: Callable[[Floats], Floats], recall: Callable[[Floats], Floats]) -> Floats:
    states = [np.tanh(read(windows[0]))]
    for window in windows[1:]:
        states.append(np.tanh(read(window) + recall(states[-1])))
    return np.array(states)


def _side_by_side(states: Floats) -> Floats:
    return np.concatenate(list(states), axis=1)


def _loss_and_slopes(
    weights: Weights, windows: Floats, truth: Floats, importance: Floats, penalty: float
) -> tuple[float, Weights]:
    from scipy.special import log_softmax

    inputs, feedback, biases, outputs, offset = weights
    states = _states(windows, lambda window: window @ inputs.T + biases, lambda state: state @ feedback.T)
    every_state = _side_by_side(states)
    log_shares = log_softmax(every_state @ outputs.T + offset, axis=1)
    errors = (np.exp(log_shares) - truth) * importance[:, None]
    # The loss's slope along each state's input, from the last window back to the first.
    blame = errors @ outputs.reshape(len(outputs), len(windows), -1).swapaxes(0, 1)
    for step in reversed(range(len(windows))):
        blame[step] *= 1 - states[step] ** 2
        if step:
            blame[step - 1] += blame[step] @ feedback
    slopes = [
        (blame.mT @ windows).sum(axis=0) + penalty * inputs,
        (blame[1:].mT @ states[:-1]).sum(axis=0) + penalty * feedback,
        blame.sum(axis=(0, 1)),
        errors.T @ every_state + penalty * outputs,
        errors.sum(axis=0),
    ]
    squares = sum((each**2).sum() for each in (inputs, feedback, outputs))
    return float(penalty * squares / 2 - importance @ (log_shares * truth).sum(axis=1)), slopes
