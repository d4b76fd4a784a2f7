"""Every array of a trained model."""

from typing import NamedTuple

import numpy as np

from fairstars.model.consensus import ConsensusHead
from fairstars.model.held_out import HeldOut
from fairstars.model.helpfulness import INPUT_COUNT, HelpfulnessModel
from fairstars.model.language import LEXICON_SLOTS
from fairstars.model.short import TERMS, ShortTexts
from fairstars.model.stars import STAR_INPUTS, StarModel
from fairstars.model.table import MASS
from fairstars.model.unread import CAUSES
from fairstars.model.vectors import WIDTH


class Weights(NamedTuple):
    stars: StarModel
    helpfulness: HelpfulnessModel
    lexicon: np.ndarray
    held_out: HeldOut
    typical_inputs: np.ndarray  # the mean helpfulness inputs, which explanations compare with
    consensus: ConsensusHead
    short: ShortTexts


def check_weights(weights: Weights) -> None:
    """Raise ValueError unless every array fits. The kernels do not check their indices."""
    _check_model("stars", weights.stars, STAR_INPUTS, 5)
    _check_model("helpfulness", weights.helpfulness, INPUT_COUNT, 2)
    check_array("lexicon", weights.lexicon, "int8", LEXICON_SLOTS)
    check_array("typical_inputs", weights.typical_inputs, "float32", INPUT_COUNT)
    keys, roots = weights.held_out
    check_array("held_out.keys", keys, "uint64", len(keys))
    check_array("held_out.roots", roots, "uint8", len(keys), 5)
    if (keys[1:] <= keys[:-1]).any() or not roots.any(axis=1).all():
        raise ValueError("held_out is out of order, or has an empty row")
    head, has_head = weights.consensus, weights.consensus.weights.size > 0
    check_array("consensus.weights", head.weights, "int8", has_head * len(weights.stars.table.rows))
    check_array("consensus.line", head.line, "float32", 2)
    check_array("consensus.held_out", head.held_out, "int8", has_head * len(keys))
    short, stand_in = weights.short, weights.helpfulness.stand_in
    _check_model("short.stars", short.stars, STAR_INPUTS, 5)
    check_array("short.blend", short.blend, "float32", TERMS)
    for name, lexicon in ("short", short.lexicon), ("helpfulness.stand_in", stand_in.lexicon):
        check_array(f"{name}.lexicon", lexicon, "int8", (lexicon.size > 0) * LEXICON_SLOTS)
    inputs = (stand_in.lexicon.size > 0) * INPUT_COUNT
    check_array("helpfulness.stand_in.line", stand_in.line, "float32", CAUSES, inputs)
    check_array("helpfulness.stand_in.largest", stand_in.largest, "float32", 1)


def _check_model(name: str, model: StarModel | HelpfulnessModel, inputs: int, outputs: int) -> None:
    table, network = model.table, model.network
    slots, units = max(64, 1 << (len(table.rows) - 1).bit_length()), network.first.shape[-1]
    check_array(f"{name}.table.rows", table.rows, "int8", slots, WIDTH)
    check_array(f"{name}.table.scales", table.scales, "float32", WIDTH)
    check_array(f"{name}.table.intercepts", table.intercepts, "float32", WIDTH)
    check_array(f"{name}.network.limits", network.limits, "float32", 2, inputs)
    check_array(f"{name}.network.first", network.first, "float32", inputs + 1, units)
    check_array(f"{name}.network.second", network.second, "float32", outputs, units + 1)
    if table.scales[MASS] < 0 or table.rows[:, MASS].min() < 0:
        raise ValueError(f"{name}.table has a negative mass")


def check_array(name: str, array: np.ndarray, dtype: str, *shape: int) -> None:
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(f"{name} is {array.dtype}{array.shape}, not {dtype}{shape}")
    if dtype == "float32" and not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
