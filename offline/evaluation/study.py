"""Every part of `fairstars evaluate`, in order."""

from collections.abc import Callable, Iterable

from fairstars.events import Review
from fairstars.formula import Formula
from fairstars.model import Model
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
    ("Bias", lambda data: bias.bias_spread(data.rated, data.formula)),
    ("Does bias last?", lambda data: bias.bias_persistence(data.rated, data.formula, data.seed)),
    (
        "Does adjustment help?",
        lambda data: adjustment.adjustment(data.rated, data.formula, data.seed),
    ),
)


def evaluate(
    reviews: Iterable[Review], model: Model, formula: Formula, limit: int, seed: int
) -> Study:
    """Score a sample of the reviews. Raises NotEnoughData if there are none."""
    sample = sample_groups(reviews, lambda review: review.business_id, limit, seed)
    require(len(sample.reviews), 1, "review")
    data = Scored(model, formula, seed, sample.reviews, model.score(sample.reviews))
    return Study(
        "Fairstars evaluation",
        f"{sample.describe('reviews', 'business')}, scored by model {model.id}. On reviews that "
        "the model was trained on, the helpfulness and ranking figures flatter it.",
        run_each(_PARTS, data),
    )
