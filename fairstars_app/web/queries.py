"""The client's queries, as routes."""

from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from cachetools.func import ttl_cache
from fastapi import HTTPException, Query

from fairstars.client import Client
from fairstars.events import RatingEvent, Unrated
from fairstars.kafka.consuming import Output, latest
from fairstars.moderation import Decision
from fairstars.ratings import Rating, UserBias
from fairstars.results import Adjustment, BusinessReview, Order, Overview, RatingMonth, UserReview
from fairstars_app.web.parameters import (
    DeepPage,
    Id,
    IdList,
    Ids,
    MinCount,
    OptionalPage,
    Page,
    PostedIds,
    Stars,
    WithText,
)
from fairstars_app.web.routing import Routes

# A review may have 2 MiB of text.
MAX_TEXTS = 50
_Found = TypeVar("_Found")


def _found(answer: _Found | None, kind: str) -> _Found:
    if answer is None:
        raise HTTPException(404, f"this {kind} has no live review")
    return answer


def add_summaries(routes: Routes, client: Client) -> None:
    # Every open page asks for these, and each one reads every bucket.
    seconds = 1

    @routes.get("/overview")
    @ttl_cache(ttl=seconds)
    def overview() -> Overview:
        """The workers' model, the counts, and the histogram of users' biases."""
        return client.overview()

    @routes.get("/top")
    @ttl_cache(ttl=seconds)
    def top(page: Page, min_count: MinCount = 1) -> list[Rating]:
        """Businesses by `ranking`, best first."""
        return client.top(*page, min_count=min_count)

    @routes.get("/most-moved")
    @ttl_cache(ttl=seconds)
    def most_moved(page: Page, min_count: MinCount = 1) -> list[Rating]:
        """Businesses whose adjusted rating is furthest from their raw one."""
        return client.most_moved(*page, min_count=min_count)

    @routes.get("/harshest")
    @ttl_cache(ttl=seconds)
    def harshest(page: Page) -> list[UserBias]:
        """Users with a negative bias, lowest first."""
        return client.harshest(*page)

    @routes.get("/most-generous")
    @ttl_cache(ttl=seconds)
    def most_generous(page: Page) -> list[UserBias]:
        """Users with a positive bias, highest first."""
        return client.most_generous(*page)


def add_businesses(routes: Routes, client: Client) -> None:
    # Requests that wait for Kafka get threads of their own, and leave the rest to ratings.
    kafka_threads = CapacityLimiter(4)

    @routes.get("/ratings")
    def ratings(id: Ids) -> dict[str, Rating]:
        """Ratings by business id. A business with no live review is left out."""
        return client.ratings(id)

    @routes.post("/ratings", IdList)
    def many_ratings(body: PostedIds) -> dict[str, Rating]:
        """As the GET, for more ids than a URL holds."""
        return client.ratings(body.ids)

    @routes.get("/rating-changes")
    async def rating_changes(
        limit: Annotated[int, Query(ge=1, le=100, description="Events to read.")] = 10,
    ) -> dict[str, RatingEvent | None]:
        """The latest rating changes by business id, the newest first. Null is a tombstone."""
        asked = client.settings, Output.ratings(client.settings), limit
        changes: dict[str, RatingEvent | None] = {}
        for event in await to_thread.run_sync(latest, *asked, limiter=kafka_threads):
            changes.setdefault(event.business_id, None if isinstance(event, Unrated) else event)
        return changes

    @routes.get("/business")
    def rating(id: Id) -> Rating:
        """One business's rating."""
        return _found(client.rating(id), "business")

    @routes.get("/business/stars")
    def star_counts(id: Id) -> list[int]:
        """How many live reviews give 1 to 5 stars. Half stars count with the star above."""
        return client.star_counts(id)

    @routes.get("/business/why")
    def why(id: Id, page: OptionalPage) -> Adjustment:
        """How `raw` became `adjusted`. With a `limit`, also whose bias moved it most."""
        return _found(client.why(id, *page), "business")

    @routes.get("/business/months")
    def months(id: Id) -> list[RatingMonth]:
        """Each month's votes, mean and weight, and whether it is held down; oldest first."""
        return client.months(id)

    async def listed(
        id: str, page: DeepPage, order: Order, stars: Stars, text: bool
    ) -> list[BusinessReview]:
        if text and page.limit > MAX_TEXTS:
            raise HTTPException(422, f"with `text`, `limit` may be at most {MAX_TEXTS}")
        return await to_thread.run_sync(
            lambda: client.business_reviews(id, *page, order=order, stars=stars, with_text=text),
            limiter=kafka_threads if text else None,
        )

    @routes.get("/business/reviews")
    async def business_reviews(
        id: Id, page: DeepPage, order: Order = "newest", stars: Stars = (), text: WithText = False
    ) -> list[BusinessReview]:
        """A business's reviews, by date or by helpfulness."""
        return await listed(id, page, order, stars, text)

    @routes.get("/business/helpful")
    async def most_helpful(
        id: Id, page: DeepPage, stars: Stars = (), text: WithText = False
    ) -> list[BusinessReview]:
        """A business's reviews, by readers' votes and predicted helpfulness."""
        return await listed(id, page, "helpful", stars, text)


def add_users(routes: Routes, client: Client) -> None:
    @routes.get("/users")
    def users(id: Ids) -> dict[str, UserBias]:
        """Biases by user id. A user with no live review is left out."""
        return client.users(id)

    @routes.post("/users", IdList)
    def many_users(body: PostedIds) -> dict[str, UserBias]:
        """As the GET, for more ids than a URL holds."""
        return client.users(body.ids)

    @routes.get("/user")
    def user(id: Id) -> UserBias:
        """One user's bias."""
        return _found(client.user(id), "user")

    @routes.get("/user/reviews")
    def user_reviews(id: Id, page: DeepPage) -> list[UserReview]:
        """A user's reviews, the latest to be written first."""
        return client.user_reviews(id, *page)


def add_decisions(routes: Routes, client: Client) -> None:
    @routes.get("/decisions")
    def decisions(page: DeepPage) -> list[Decision]:
        """What moderators have hidden and restored, the latest first."""
        return client.decisions(*page)
