"""What "most helpful" means: readers' votes, the prediction, and criticism's share of the top."""

# The prediction counts as this many readers' votes. docs/queries.md has the evidence.
PREDICTION_VOTES = 8
JUDGED = 1 << 14  # a flag above the greatest share, which still fits an item's 16 bits
CRITICAL_STARS = 3  # or fewer


def usefulness(predicted: int, helpful_votes: int, total_votes: int) -> int:
    """The expected share of helpful votes, in ten-thousandths as `predicted` is.

    JUDGED is added once the votes weigh as much as the prediction, or most are against the review.
    """
    votes = total_votes + PREDICTION_VOTES
    share = (10_000 * helpful_votes + PREDICTION_VOTES * predicted + votes // 2) // votes
    judged = (total_votes >= PREDICTION_VOTES) | (2 * helpful_votes < total_votes)
    return share + JUDGED * judged


def critical_places(places: int, critical: int, reviews: int) -> int:
    """How many of the first `places` are due to the `critical` ones among so many `reviews`.

    It is two thirds of their share, rounded up. While their share is under half a place they get
    none, or a lone complaint would head every list.
    """
    if 2 * places * critical < reviews or not critical:
        return 0
    return -(-2 * places * critical // (3 * reviews))
