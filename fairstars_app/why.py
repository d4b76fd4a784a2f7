"""A rating's explanation, as lines for its owner."""

from fairstars.results import Adjustment
from fairstars.terminal import printable
from fairstars_app.rounding import rounded

_NAMES = {"repeats": "repeat reviews", "bias": "reviewers' bias", "age": "age", "surges": "surges"}


def why_lines(found: Adjustment) -> list[str]:
    rating, steps = rounded(found.rating), rounded(found).steps
    reviews = f"{rating.count:,} review{'s' * (rating.count != 1)}"
    return [
        f" {rating.raw:.2f}  raw mean of {printable(rating.business_id)}, from {reviews}",
        *(f"{step.effect:+.2f}  {_NAMES[step.cause]}: {step.detail}" for step in steps),
        f" {rating.adjusted:.2f}  adjusted",
    ]
