"""Fit small scikit-learn networks, one for each fold, and join them into one that is served."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from sklearn.neural_network import MLPClassifier, MLPRegressor

from fairstars.model.network import Network

# A few hundred weights gain nothing from more.
_MAX_SAMPLES = 200_000
_BATCH = 256
_ABSENT = -30.0  # the log odds of a class that training never saw
STEPS = 3000
PENALTY = 1.0
RATE = 0.01


def fit_network(
    inputs: np.ndarray,
    target: np.ndarray,
    classes: int | None,
    units: int,
    random: np.random.Generator,
) -> Network:
    """Predict a number, or log odds: one for 2 `classes`, else one for each class."""
    sample = random.permutation(len(inputs))[:_MAX_SAMPLES]
    inputs, target = inputs[sample], target[sample]
    limits = np.quantile(inputs, [0.0005, 0.9995], axis=0).astype(np.float32)
    inputs = inputs.clip(*limits)
    mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-3)
    inputs = (inputs - mean) / spread
    centre, scale = (0.0, 1.0) if classes else (target.mean(), max(target.std(), 1e-3))

    batch = min(_BATCH, len(inputs))
    estimator = (MLPClassifier if classes else MLPRegressor)(
        hidden_layer_sizes=(units,),
        alpha=PENALTY * 30 * batch / len(inputs),  # the same prior, however much data there is
        batch_size=batch,
        random_state=int(random.integers(2**31)),
    )
    known = {"classes": np.arange(classes)} if classes else {}
    target = target.astype(int) if classes else ((target - centre) / scale).astype(np.float32)
    # Each call is one pass. The rate falls to nothing, so that the fit ends calibrated.
    rounds = 12
    for done in range(rounds):
        rate = RATE * (1 - done / rounds) ** 2
        estimator.learning_rate_init = rate
        if hasattr(estimator, "_optimizer"):
            estimator._optimizer.learning_rate_init = rate
        rows = np.resize(random.permutation(len(inputs)), batch * STEPS // rounds)
        estimator.partial_fit(inputs[rows], target[rows], **known)

    (first, second), (first_bias, second_bias) = estimator.coefs_, estimator.intercepts_
    first = np.vstack([first / spread[:, None], first_bias - (mean / spread) @ first])
    second = np.column_stack([second.T * scale, second_bias * scale + centre])
    return _network(limits, first, second)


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
