"""Readers' votes on a review, and how they join its predicted helpfulness."""

from typing import Any

# The prediction counts as this many readers' votes.
PREDICTION_VOTES = 5


def usefulness(predicted: Any, helpful_votes: Any, total_votes: Any) -> Any:
    """The expected share of helpful votes, in ten-thousandths as `predicted` is.

    It takes whole numbers, or arrays of them.
    """
    votes = total_votes + PREDICTION_VOTES
    return (10_000 * helpful_votes + PREDICTION_VOTES * predicted + votes // 2) // votes
