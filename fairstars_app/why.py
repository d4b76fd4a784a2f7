"""A rating's explanation, as lines for its owner."""

from itertools import pairwise

from fairstars.results import Adjustment
from fairstars.terminal import printable

_NAMES = {"repeats": "repeat reviews", "bias": "reviewers' bias", "age": "age", "surges": "surges"}


def why_lines(found: Adjustment) -> list[str]:
    """Each effect is the difference of two rounded figures, so that the lines add up as shown."""
    rating = found.rating
    figures = [round(value, 2) for value in (rating.raw, *(step.result for step in found.steps))]
    reviews = f"{rating.count:,} review{'s' * (rating.count != 1)}"
    return [
        f" {figures[0]:.2f}  raw mean of {printable(rating.business_id)}, from {reviews}",
        *(
            f"{after - before:+.2f}  {_NAMES[step.cause]}: {step.detail}"
            for step, (before, after) in zip(found.steps, pairwise(figures), strict=True)
        ),
        f" {figures[-1]:.2f}  adjusted",
    ]
