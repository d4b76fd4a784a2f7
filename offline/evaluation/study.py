"""Every part of `fairstars evaluate`, in order."""

from collections.abc import Callable, Iterable

from fairstars.events import Review
from fairstars.model import Model
from fairstars.ratings import Rule
from offline.evaluation import adjustment, bias, helpfulness, stars
from offline.evaluation.sampling import sample_groups
from offline.evaluation.scored import Scored
from offline.findings import Finding, Study, require, run_each

_PARTS: tuple[tuple[str, Callable[[Scored], Finding]], ...] = (
    ("Stars", stars.figures),
    ("Calibration", stars.star_calibration),
    ("Helpfulness", helpfulness.figures),
    ("Importances", helpfulness.importances),
    ("Ranking within a business", helpfulness.ranking),
    ("Bias", lambda data: bias.bias_spread(data.rated, data.rule)),
    ("Does bias last?", lambda data: bias.bias_persistence(data.rated, data.rule)),
    ("Does adjustment help?", lambda data: adjustment.adjustment(data.rated, data.rule)),
)


def evaluate(reviews: Iterable[Review], model: Model, rule: Rule, limit: int, seed: int) -> Study:
    """Score a sample of the reviews. Raises NotEnoughData if there are none."""
    sample = sample_groups(reviews, lambda review: review.business_id, limit, seed)
    require(len(sample.reviews), 1, "review")
    data = Scored(model, rule, seed, sample.reviews, model.score(sample.reviews))
    return Study(
        "Fairstars evaluation",
        f"{sample.describe('reviews', 'business')}, scored by model {model.id}. On reviews that "
        "the model was trained on, the helpfulness figures flatter it.",
        run_each(_PARTS, data),
    )
