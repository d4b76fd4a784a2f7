"""A network with one hidden layer, which turns a review's inputs into a prediction."""

from typing import NamedTuple

import numpy as np

from fairstars.text.compiled import kernel, step


class Network(NamedTuple):
    """The last row of `first` and the last column of `second` are the biases."""

    limits: np.ndarray  # the lowest and highest of each input in training
    first: np.ndarray  # inputs + 1 by hidden
    second: np.ndarray  # outputs by hidden + 1


@step
def forward(network: Network, inputs: np.ndarray, hidden: np.ndarray, out: np.ndarray) -> None:
    """Write the outputs to `out`. `hidden` is working space."""
    first, second = network.first, network.second
    units = first.shape[1]
    for unit in range(units):
        hidden[unit] = first[len(inputs), unit]
    for i in range(len(inputs)):
        # Beyond what training saw, a network's output means nothing.
        value = min(max(inputs[i], network.limits[0, i]), network.limits[1, i])
        for unit in range(units):
            hidden[unit] += value * first[i, unit]
    for output in range(len(second)):
        total = second[output, units]
        for unit in range(units):
            total += max(hidden[unit], np.float32(0)) * second[output, unit]
        out[output] = total


@kernel
def forward_all(network: Network, inputs: np.ndarray) -> np.ndarray:
    """The outputs for each row of `inputs`."""
    out = np.empty((len(inputs), len(network.second)), np.float32)
    hidden = np.empty(network.first.shape[1], np.float32)
    for i in range(len(inputs)):
        forward(network, inputs[i], hidden, out[i])
    return out
