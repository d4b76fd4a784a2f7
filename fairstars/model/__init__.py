"""The star and helpfulness models: load one, score reviews, explain a score."""

from fairstars.model.explanation import Explanation, Factor, Phrase
from fairstars.model.helpfulness import HELPFULNESS_INPUTS
from fairstars.model.model import Model

__all__ = ["HELPFULNESS_INPUTS", "Explanation", "Factor", "Model", "Phrase"]
