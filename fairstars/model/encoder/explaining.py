"""Turn the fast tier's explanation into one of the score that the encoder corrected."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from fairstars.events import Review, ScoredReview
from fairstars.model.explanation import Explanation, Factor, Phrase


def explained_again(
    fast: Explanation, review: Review, score: Callable[[list[Review]], list[ScoredReview]]
) -> Explanation:
    """Each phrase is weighed by scoring the review without it and its repeats."""
    text, [scored] = review.text or "", score([review])

    def weighed(phrase: Phrase) -> Phrase:
        repeats = rf"(?i)(?<![\w']){re.escape(phrase.text)}(?![\w'])"
        rest = re.sub(repeats, "", text[: phrase.start] + text[phrase.end :])
        [without] = score([replace(review, text=rest)])
        # Where the rest cannot be read, the fast tier's figure for it stands.
        other = without.predicted_stars or (fast.scored.predicted_stars or 0) - phrase.weight
        return replace(phrase, weight=round((scored.predicted_stars or 0) - other, 3))

    phrases = [phrase for phrase in map(weighed, fast.phrases) if phrase.weight]
    factors = fast.factors
    if moved := round(scored.helpfulness - fast.scored.helpfulness, 3):
        factors = [*factors, Factor("meaning, as the encoder reads it", moved)]
    return Explanation(scored, sorted(phrases, key=_weakness), sorted(factors, key=_weakness))


def _weakness(cause: Phrase | Factor) -> float:
    return -abs(cause.weight)
