"""Score a posted text. This needs neither Kafka nor Redis."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends
from msgspec import Meta, Struct

from fairstars.events import Review
from fairstars.model import Model
from fairstars.model.explanation import Explanation
from fairstars_app.web.bodies import body_of
from fairstars_app.web.routing import Routes


class Draft(Struct, forbid_unknown_fields=True):
    """Helpfulness depends on `stars`. Without them, the text's nearest whole star is used."""

    text: str
    stars: Annotated[float, Meta(ge=1, le=5)] | None = None


def _explain(model: Model, draft: Draft) -> Explanation:
    review = Review("draft", "draft", draft.stars or 3.0, text=draft.text)
    if draft.stars is None and (implied := model.score([review])[0].predicted_stars):
        review.stars = float(round(implied))
    return model.explain(review)


def add_scoring(routes: Routes, model: Model) -> None:
    # Compile the explanation's kernels now, and not during the first request.
    _explain(model, Draft("The food was good."))
    # Threads of its own, as a Redis that hangs can hold all the others.
    threads = CapacityLimiter(2)

    @routes.post("/score", Draft)
    async def score(draft: Annotated[Draft, Depends(body_of(Draft))]) -> Explanation:
        """A text's scores, and the words and factors behind them. Nothing is stored."""
        return await to_thread.run_sync(_explain, model, draft, limiter=threads)
