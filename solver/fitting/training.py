"""Least squares by Adam, in NumPy."""

from typing import NamedTuple

import numpy as np

from solver.fitting.samples import Samples
from solver.search.features import FEATURES
from solver.search.network import SHAPES, WEIGHT_COUNT

_BATCH, _FIRST_RATE = 512, 0.004
# The outputs are trained in these units, so that their errors weigh about alike.
_UNITS = np.array([0.4, 6, 14, 6, 14], np.float32)


class Fitted(NamedTuple):
    weights: np.ndarray
    samples: int
    errors: np.ndarray  # each output's root mean square, over the last tenth of the steps


def _layers(flat: np.ndarray) -> list[np.ndarray]:
    ends = np.cumsum([np.prod(shape) for shape in SHAPES])[:-1]
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends), SHAPES, strict=True)]


def scaled(weights: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """So that each output is so many times as large."""
    weights = weights.copy()
    *_, last, last_bias = _layers(weights)
    last *= factors[:, None]
    last_bias *= factors
    return weights


def outputs_of(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    first, second, second_bias, last, last_bias = _layers(weights)
    padded = np.vstack([first, np.zeros_like(first[0])])
    hidden = np.maximum(sum(padded[column] for column in features.T), 0)
    return np.maximum(hidden @ second + second_bias, 0) @ last.T + last_bias


class Trainer:
    def __init__(self, generator: np.random.Generator, start: np.ndarray | None = None) -> None:
        self._generator = generator
        self._weights = (0.12 * generator.standard_normal(WEIGHT_COUNT)).astype(np.float32)
        if start is not None:
            self._weights = scaled(start, 1 / _UNITS)
        self._gradient, self._mean, self._square = np.zeros((3, WEIGHT_COUNT), np.float32)
        self._steps = 0

    @property
    def weights(self) -> np.ndarray:
        """As the search reads them."""
        return scaled(self._weights, _UNITS)

    def train(self, samples: Samples, steps: int) -> Fitted:
        """The rate falls to nothing."""
        squares, counts = np.zeros((2, len(_UNITS)))
        for step in range(steps):
            chosen = self._generator.integers(len(samples.targets), size=_BATCH)
            errors = self._backpropagate(samples.features[chosen], samples.targets[chosen] / _UNITS)
            self._update(_FIRST_RATE * (1 - step / steps))
            if 10 * step >= 9 * steps:
                squares, counts = squares + (errors**2).sum(axis=0), counts + (errors != 0).sum(axis=0)
        return Fitted(self.weights, len(samples.targets), np.sqrt(squares / np.maximum(counts, 1)) * _UNITS)

    def _backpropagate(self, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
        first, second, second_bias, last, last_bias = _layers(self._weights)
        inputs = np.zeros((len(features), FEATURES + 1), np.float32)
        np.put_along_axis(inputs, features, 1, axis=1)
        inputs = inputs[:, :FEATURES]
        hidden = np.maximum(inputs @ first, 0)
        deeper = np.maximum(hidden @ second + second_bias, 0)
        errors = np.where(np.isnan(targets), 0, deeper @ last.T + last_bias - targets)
        deeper_errors = errors @ last * (deeper > 0)
        hidden_errors = deeper_errors @ second.T * (hidden > 0)
        slopes = (
            inputs.T @ hidden_errors,
            hidden.T @ deeper_errors,
            deeper_errors.sum(0),
            errors.T @ deeper,
            errors.sum(0),
        )
        np.concatenate([slope.reshape(-1) for slope in slopes], out=self._gradient)
        return errors

    def _update(self, rate: float) -> None:
        self._steps += 1
        self._mean += 0.1 * (self._gradient - self._mean)
        self._square += 0.001 * (self._gradient**2 - self._square)
        correction = (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        # The floor keeps the averages of dead units out of the slow subnormal range.
        self._mean += 1e-20
        self._square += 1e-20
        self._weights -= rate * correction * self._mean / (np.sqrt(self._square) + 1e-4)
