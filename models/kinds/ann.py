"""A feed-forward network on whitened principal component scores, trained with Adam.

It follows scikit-learn's MLPClassifier draw for draw. That class stops early only on a random share of the
spectra, where a patient is on both sides; this one holds out whole groups.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Annotated, Any, ClassVar, Literal, get_args

import numpy as np
from pydantic import Field, field_validator

from ramanlive.arrays import Floats, Ints
from ramanlive.kernels import kernel
from ramanlive.kernels.scores import softmax
from ramanlive.kernels.wide_layer import WideLayer
from ramanlive.models.fitting.folds import assign_folds
from ramanlive.models.fitting.projection import principal_projection
from ramanlive.models.fitting.training_set import TrainingSet
from ramanlive.models.fitting.weighting import fit_temperature
from ramanlive.models.kinds.interface import Kind, Predictor, all_classes

# Model files hold the position in this list: add to its end only.
Activation = Literal["relu", "tanh", "logistic", "identity"]
Layers = list[tuple[Floats, Floats]]

# Each function, and its slope in terms of its output.
_CURVES: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Any]]] = {
    "relu": (lambda x: np.maximum(x, 0), lambda y: y > 0),
    "tanh": (np.tanh, lambda y: 1 - y * y),
    "logistic": (lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), lambda y: y * (1 - y)),
    "identity": (lambda x: x, lambda y: 1.0),
}
MAX_LAYERS, MAX_UNITS = 8, 2048
BATCH_SPECTRA = 200
STOPPING_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Network(Predictor):
    """`widths` runs from the features to the classes. `parameters` has each layer's weights and biases."""

    name: ClassVar[str] = "network"
    widths: Ints
    parameters: Floats
    activation: Ints

    def scores(self, features: Floats) -> Floats:
        curve, _ = _CURVES[get_args(Activation)[self.activation[0]]]
        *hidden, last = self._wide_layers
        for layer in hidden:
            features = curve(layer(features))
        return last(features)

    @cached_property
    def _wide_layers(self) -> list[WideLayer]:
        return [WideLayer(*layer) for layer in _layers(self.parameters, self.widths.tolist())]

    def has_valid_shapes(self, feature_count: int, output_count: int) -> bool:
        widths = self.widths
        return bool(
            self._has_shapes(widths=(widths.size,), activation=(1,))
            and 3 <= len(widths) <= MAX_LAYERS + 2
            and (widths[0], widths[-1]) == (feature_count, output_count)
            and 1 <= widths[1:-1].min() <= widths[1:-1].max() <= MAX_UNITS
            and self.parameters.shape == (_size(widths.tolist()),)
            and 0 <= self.activation[0] < len(_CURVES)
        )


class Ann(Kind):
    """A feed-forward network on whitened principal component scores.

    Parameters
    ----------
    components
        Principal components. More keep finer bands, and more noise.
    hidden
        Units in each layer. More fit finer structure, and need more patients.
    activation
        The curve of the hidden units.
    penalty
        The L2 penalty on the weights (scikit-learn's `alpha`). Higher gives a smoother model.
    learning_rate
        Adam's step. Higher learns sooner, and less steadily.
    epochs
        The most passes through the training set.
    early_stopping
        Let held-out groups choose the number of epochs, then learn from all groups.
    patience
        Epochs without a gain on those groups before the search ends.
    seed
        Of the starting weights and the order of the spectra.
    """

    name: ClassVar[str] = "ann"
    averaged: ClassVar[bool] = True

    components: int = Field(60, ge=1)
    hidden: tuple[Annotated[int, Field(ge=1, le=MAX_UNITS)], ...] = Field(
        (64,), min_length=1, max_length=MAX_LAYERS
    )
    activation: Activation = "relu"
    penalty: float = Field(1.0, ge=0, le=1e6)
    learning_rate: float = Field(0.01, gt=0, le=1)
    epochs: int = Field(60, ge=1, le=10_000)
    early_stopping: bool = True
    patience: int = Field(10, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)

    @field_validator("hidden", mode="before")
    @classmethod
    def _split_layers(cls, value: Any) -> Any:
        return str(value).split(",") if isinstance(value, str | int) else value

    @classmethod
    def grid(cls) -> list[dict[str, Any]]:
        return [{"penalty": 3.0, "early_stopping": False}, {"penalty": 1.0, "early_stopping": True}]

    def fit(self, samples: TrainingSet) -> Predictor:
        projection = principal_projection(samples, self.components, whiten=True)
        scored = TrainingSet(
            projection.apply(samples.features), samples.target, samples.groups, samples.class_count
        )
        epochs = self.best_epochs(scored) if self.early_stopping else self.epochs
        layers = list(next(islice(self._descend(scored), epochs - 1, None)))
        layers[0] = projection.then(*layers[0])
        layers[-1] = all_classes(*layers[-1])
        return Network(
            widths=np.array([samples.features.shape[1], *self.hidden, samples.class_count]),
            parameters=np.concatenate([part.ravel() for layer in layers for part in layer]),
            activation=np.array([get_args(Activation).index(self.activation)]),
        )

    def best_epochs(self, scored: TrainingSet) -> int:
        """The epochs with the least log-loss on a fifth of the groups; all, if no group can be spared."""
        held = assign_folds(scored, STOPPING_FOLDS) == 0
        if len(np.unique(scored.target[~held])) < scored.class_count:
            return self.epochs
        held_out = scored.rows(held)
        best, least = 1, np.inf
        for epoch, layers in enumerate(islice(self._descend(scored.rows(~held)), self.epochs), 1):
            # Raw log-loss would stop at the first overconfidence, while the answers still improve.
            _, loss = fit_temperature(self._forward(layers, held_out.features)[-1], held_out)
            if loss < least:
                best, least = epoch, loss
            elif epoch - best >= self.patience:
                break
        return best

    def _forward(self, layers: Layers, inputs: Floats) -> list[Floats]:
        """Each layer's input, then every class's score."""
        values = [inputs]
        for weights, biases in layers[:-1]:
            values.append(_CURVES[self.activation][0](values[-1] @ weights.T + biases))
        weights, biases = all_classes(*layers[-1])
        return [*values, values[-1] @ weights.T + biases]

    def _descend(self, scored: TrainingSet) -> Iterator[Layers]:
        """The layers after each epoch, without end. They change in place."""
        outputs = 1 if scored.class_count == 2 else scored.class_count
        widths = [scored.features.shape[1], *self.hidden, outputs]
        parameters, gradient, mean, square, penalised = np.zeros((5, _size(widths)))
        layers, slopes = _layers(parameters, widths), _layers(gradient, widths)
        random = np.random.RandomState(self.seed)
        for (weights, biases), (marks, _) in zip(layers, _layers(penalised, widths), strict=True):
            bound = np.sqrt((2 if self.activation == "logistic" else 6) / sum(weights.shape))
            weights[:] = random.uniform(-bound, bound, weights.T.shape).T
            biases[:] = random.uniform(-bound, bound, biases.shape)
            marks[:] = self.penalty
        truth, importance = np.eye(scored.class_count)[scored.target], self.sample_weights(scored)
        order, step = np.arange(len(scored)), 0
        while True:
            order = order[random.permutation(len(order))]
            for start in range(0, len(order), BATCH_SPECTRA):
                batch = order[start : start + BATCH_SPECTRA]
                *inputs, scores = self._forward(layers, scored.features[batch])
                error = (softmax(scores) - truth[batch])[:, -outputs:] * importance[batch, None]
                for depth in reversed(range(len(layers))):
                    np.matmul(error.T, inputs[depth], out=slopes[depth][0])
                    error.sum(axis=0, out=slopes[depth][1])
                    if depth:
                        error = (error @ layers[depth][0]) * _CURVES[self.activation][1](inputs[depth])
                step += 1
                total = importance[batch].sum()
                _adam(parameters, gradient, penalised, total, mean, square, self.learning_rate, step)
            yield layers


@kernel
def _adam(
    parameters: Floats,
    gradient: Floats,
    penalties: Floats,
    batch_weight: float,
    mean: Floats,
    square: Floats,
    rate: float,
    step: int,
) -> None:
    """One step in place, with Kingma and Ba's constants."""
    rate *= np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    for at in range(len(parameters)):
        slope = (gradient[at] + penalties[at] * parameters[at]) / batch_weight
        mean[at] = 0.9 * mean[at] + 0.1 * slope
        square[at] = 0.999 * square[at] + 0.001 * slope * slope
        parameters[at] -= rate * mean[at] / (np.sqrt(square[at]) + 1e-8)


def _size(widths: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def _layers(parameters: Floats, widths: Sequence[int]) -> Layers:
    """Views of each layer's (outputs, inputs) weights and its biases."""
    layers, start = [], 0
    for inputs, outputs in pairwise(widths):
        end = start + inputs * outputs
        layers.append((parameters[start:end].reshape(outputs, inputs), parameters[end : end + outputs]))
        start = end + outputs
    return layers
