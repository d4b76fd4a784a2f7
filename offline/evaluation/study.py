"""Every part of `fairstars evaluate`, in order."""

from collections.abc import Callable, Iterable, Sequence

from fairstars.events import Review
from fairstars.formula import Formula
from fairstars.model import Model
from offline.evaluation import adjustment, bias, comparison, helpfulness, kinds, stars
from offline.evaluation.sampling import sample_groups
from offline.evaluation.scored import Scored
from offline.findings import Finding, Study, require, run_each

_PARTS: tuple[tuple[str, Callable[[Scored], Finding]], ...] = (
    ("Stars", stars.figures),
    ("Kinds of text", kinds.by_kind),
    ("Calibration", stars.star_calibration),
    ("Helpfulness", helpfulness.figures),
    ("Importances", helpfulness.importances),
    ("Ranking within a business", helpfulness.ranking),
    ("Bias", lambda data: bias.bias_spread(data.rated, data.formula)),
    ("Does bias last?", lambda data: bias.bias_persistence(data.rated, data.formula, data.seed)),
    (
        "Does adjustment help?",
        lambda data: adjustment.adjustment(data.rated, data.formula, data.seed),
    ),
)


def evaluate(
    reviews: Iterable[Review], models: Sequence[tuple[Model, Formula]], limit: int, seed: int
) -> Study:
    """Measure one model on a sample, or compare an old with a new. Raises NotEnoughData."""
    sample = sample_groups(reviews, lambda review: review.business_id, limit, seed)
    require(len(sample.reviews), 1, "review")
    described = sample.describe("reviews", "business")
    data = [Scored(m, f, seed, sample.reviews, m.score(sample.reviews)) for m, f in models]
    if len(data) == 2:
        findings = {"Comparison": comparison.compare(*data), "Ratings": comparison.moves(*data)}
        return Study("Fairstars: two models", f"{described}.", iter(findings.items()))
    return Study(
        "Fairstars evaluation",
        f"{described}, scored by model {data[0].model.id}. On reviews that the model was trained "
        "on, the helpfulness and ranking figures flatter it.",
        run_each(_PARTS, data[0]),
    )
