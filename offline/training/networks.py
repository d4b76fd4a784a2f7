"""Fit small scikit-learn networks, one for each fold, and join them into one that is served."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from fairstars.model.network import Network

# A few hundred weights gain nothing from more.
_MAX_SAMPLES = 200_000
_GOLDEN = (5**0.5 - 1) / 2
_ROUNDS = 12
_RATE = 0.01


class NetworkShape(NamedTuple):
    units: int
    penalty: float  # on the squared weights, against the loss summed over all reviews


def fit_network(
    inputs: np.ndarray,
    target: np.ndarray,
    classes: int | None,
    shape: NetworkShape,
    random: np.random.Generator,
) -> Network:
    """Predict a number, or log odds: one for 2 `classes`, else one for each class.

    The rows come in a Corpus's order, which is by hash. A batch is a run of them, so it holds much
    the same reviews when a few are added, and the fit takes much the same path.
    """
    inputs, target = inputs[:_MAX_SAMPLES], target[:_MAX_SAMPLES]
    batch = int(np.clip(len(inputs) // 60, 256, 1024))
    limits = np.quantile(inputs, [0.0005, 0.9995], axis=0).astype(np.float32)
    inputs = inputs.clip(*limits)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-3)
    inputs = (inputs - mean) / spread
    centre, scale = (0.0, 1.0) if classes else (target.mean(), max(target.std(), 1e-3))

    estimator = (MLPClassifier if classes else MLPRegressor)(
        hidden_layer_sizes=(shape.units,),
        alpha=shape.penalty * batch / len(inputs),
        batch_size=batch,
        max_iter=1,
        warm_start=True,
        shuffle=False,
        random_state=int(random.integers(2**31)),
    )
    target = target.astype(int) if classes else ((target - centre) / scale).astype(np.float32)
    # Enough steps for 40 passes over a small sample, or a few over a large one.
    steps = np.arange(np.clip(40 * len(inputs) // batch, 240, 1800) // _ROUNDS)
    for done in range(_ROUNDS):
        # The rate falls to nearly nothing, so that the fit ends calibrated.
        estimator.set_params(learning_rate_init=_RATE * (1 - done / _ROUNDS) ** 2)
        # Steps of the golden ratio cover the rows evenly.
        starts = ((random.random() + _GOLDEN * steps) % 1 * len(inputs)).astype(int)
        rows = (starts[:, None] + np.arange(batch)).ravel() % len(inputs)
        drawn, wanted = inputs[rows], target[rows]
        if classes:
            # An average review of each class gives even an absent class its output.
            drawn[:classes], wanted[:classes] = 0, range(classes)
        _fit_once(estimator, drawn, wanted)

    (first, second), (first_bias, second_bias) = estimator.coefs_, estimator.intercepts_
    first = np.vstack([first / spread[:, None], first_bias - (mean / spread) @ first])
    second = np.column_stack([second.T * scale, second_bias * scale + centre])
    return _network(limits, first, second)


def _fit_once(
    estimator: MLPClassifier | MLPRegressor, inputs: np.ndarray, target: np.ndarray
) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        # scikit-learn turns Ctrl-C into a warning, and returns a half-trained network.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            estimator.fit(inputs, target)
        except UserWarning as warning:
            if "interrupted" in str(warning):
                raise KeyboardInterrupt from None
            raise


def averaged(networks: Sequence[Network]) -> Network:
    """One network whose outputs are the means of these networks' outputs."""
    weights = np.hstack([network.second[:, :-1] for network in networks])
    bias = np.sum([network.second[:, -1] for network in networks], axis=0)
    return _joined(networks, np.column_stack([weights, bias]) / len(networks))


def side_by_side(networks: Sequence[Network]) -> Network:
    """One network with all the outputs of these networks, in order."""
    weights = block_diag(*(network.second[:, :-1] for network in networks))
    bias = np.concatenate([network.second[:, -1] for network in networks])
    return _joined(networks, np.column_stack([weights, bias]))


def _joined(networks: Sequence[Network], second: np.ndarray) -> Network:
    limits = np.mean([network.limits for network in networks], axis=0)
    return _network(limits, np.hstack([network.first for network in networks]), second)


def _network(*arrays: np.ndarray) -> Network:
    return Network(*(np.ascontiguousarray(array, np.float32) for array in arrays))
