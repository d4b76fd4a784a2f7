"""The peers' rating formula: that of the first release, with its default constants.

    bias     = sum of a user's n residuals / (n + K), which businesses see rounded to 0.01
    adjusted = mean of (stars - bias), held within 1 to 5
    ranking  = (count * adjusted + M * PRIOR) / (count + M)

Stars, residuals and biases are in thousandths.
"""

from collections import defaultdict
from collections.abc import Collection

from fairstars.events import ScoredReview
from fairstars.formula import applied, nearest
from fairstars.ratings import Rating, UserBias, thousandths

K, M, PRIOR = 2, 5, 4000


def bias(residual_sum: int, count: int) -> float:
    return residual_sum / (count + K)


def rating(business_id: str, count: int, star_sum: int, bias_sum: int) -> Rating:
    adjusted = min(max((star_sum - bias_sum) / count, 1000), 5000)
    ranking = (count * adjusted + M * PRIOR) / (count + M)
    stars = (nearest(value) / 1000 for value in (star_sum / count, adjusted, ranking))
    return Rating(business_id, count, *stars)


def recompute(reviews: Collection[ScoredReview]) -> tuple[dict[str, Rating], dict[str, UserBias]]:
    residuals: dict[str | None, list[int]] = {r.user_id: [] for r in reviews if r.user_id}
    for review in reviews:
        if review.user_id and review.predicted_stars is not None:
            residual = thousandths(review.stars) - thousandths(review.predicted_stars)
            residuals[review.user_id].append(residual)
    biases = {user: bias(sum(theirs), len(theirs)) for user, theirs in residuals.items()}
    totals: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for review in reviews:
        sums = totals[review.business_id]
        sums[0] += 1
        sums[1] += thousandths(review.stars)
        sums[2] += applied(biases.get(review.user_id, 0))
    return (
        {id: rating(id, *sums) for id, sums in totals.items()},
        {id: UserBias(id, len(residuals[id]), nearest(b) / 1000) for id, b in biases.items() if id},
    )
