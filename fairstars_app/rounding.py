"""Round figures for people, for the commands and the page alike, so that shown sums add up."""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from fairstars.events import ScoredReview
from fairstars.results import Adjustment, Influence

DIGITS = 2
FINE_DIGITS = 3  # for effects, most of which two would show as nothing


def figure(value: float, digits: int = DIGITS) -> float:
    return round(value, digits) + 0.0


def changes(figures: Iterable[float]) -> list[float]:
    """The difference between each figure and the next, as they are shown."""
    return [figure(after - before) for before, after in pairwise(map(figure, figures))]


def rounded(answer: Any, digits: int = DIGITS) -> Any:
    """A copy of a query's answer, with each figure as it is shown."""
    match answer:
        case float():
            return figure(answer, digits)
        case list() | tuple():
            return [rounded(each, digits) for each in answer]
        case dict():
            return {key: rounded(each, digits) for key, each in answer.items()}
        case Struct():
            fields = {
                name: rounded(getattr(answer, name), digits) for name in answer.__struct_fields__
            }
            return replace(answer, **fields | _particular(answer))
    return answer


def _particular(answer: Struct) -> dict[str, Any]:
    """The fields that must add up, or need more digits."""
    match answer:
        case Adjustment(rating=rating, steps=steps):
            effects = changes([rating.raw, *(step.result for step in steps)])
            [change] = changes([rating.raw, rating.adjusted])
            named = sum(figure(each.effect, FINE_DIGITS) for each in answer.reviewers)
            return {
                "steps": [
                    replace(rounded(s), effect=e) for s, e in zip(steps, effects, strict=True)
                ],
                "others": figure(change - named, FINE_DIGITS),
            }
        case Influence(effect=effect):
            return {"effect": figure(effect, FINE_DIGITS)}
        case _ if factors := getattr(answer, "factors", None):  # Explanation's module loads NumPy.
            return {"factors": rounded(factors, FINE_DIGITS)}
        case ScoredReview(star_probabilities=[*chances]):
            return {"star_probabilities": changes(accumulate(chances, initial=0.0))}
    return {}
