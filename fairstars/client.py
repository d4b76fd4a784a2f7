"""Publish reviews, consume scored ones and query ratings.

Kafka's library is imported on first use, so that a process that only queries starts sooner.
"""

import functools
import time
from collections.abc import Generator, Iterable
from datetime import date
from typing import TYPE_CHECKING, Any, Self

from fairstars.errors import Unavailable
from fairstars.events import Deletion, RatingEvent, ScoredReview, Unrated, VoteCount
from fairstars.moderation import Decision
from fairstars.results import BusinessReview, Order
from fairstars.settings import Settings
from fairstars.store.database import Database
from fairstars.store.keys import OwnerKind
from fairstars.store.queries import Id, Queries, Stars

if TYPE_CHECKING:
    from fairstars.kafka.publishing import Event, Published, Publisher

_UNDRAINED: dict[OwnerKind, str] = {
    "user": "some biases have not reached their businesses",
    "business": "some ratings have not been announced",
}


class Client(Queries):
    """One object for an application's whole life; threads may share it.

    With no `settings`, it reads the environment, and keyword arguments override single settings:
    `Client(kafka="broker:9092")`. It connects to each server only when that one is needed.
    """

    def __init__(self, settings: Settings | None = None, **overrides: Any) -> None:
        if settings and overrides:
            raise TypeError("give either settings or single settings by name")
        self.settings = settings or Settings.from_env(**overrides)
        super().__init__(Database(self.settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "_publisher" in vars(self):
            self._publisher.close()
        self._database.close()

    @functools.cached_property
    def _publisher(self) -> "Publisher":
        from fairstars.kafka.publishing import Publisher

        return Publisher(self.settings)

    def publish(self, event: "Event") -> "Published":
        """Publish a review, an edit or a delete, and return once Kafka has it."""
        return self._publisher.publish(event)

    def publish_many(self, events: "Iterable[Event]", *, backfill: bool = False) -> int:
        """Publish a stream of events, and return their count once Kafka has them all.

        `backfill` marks them as history, which loses every tie with a live event.
        """
        return self._publisher.publish_many(events, backfill=backfill)

    def delete(self, review_id: Id) -> "Published":
        """Publish the delete of a review."""
        return self.publish(Deletion(str(review_id)))

    def set_votes(self, review_id: Id, helpful_votes: int, total_votes: int) -> "Published":
        """Publish a review's current vote counts. They may come before the review does."""
        return self.publish(VoteCount(str(review_id), helpful_votes, total_votes))

    def hide(
        self,
        *,
        review: Id | None = None,
        user: Id | None = None,
        business: Id | None = None,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        reason: str | None = None,
    ) -> "Published":
        """Take reviews out of every figure, list and bias, until they are restored.

        Name a review, a user (later reviews too), or a business and days of writing (UTC, both
        included). Of the decisions that cover a review, the latest stands.
        """
        return self._decide("hide", review, user, business, first_day, last_day, reason)

    def restore(
        self,
        *,
        review: Id | None = None,
        user: Id | None = None,
        business: Id | None = None,
        first_day: date | str | None = None,
        last_day: date | str | None = None,
        reason: str | None = None,
    ) -> "Published":
        """Undo `hide`. A window also accepts any surge in the months that it touches as real."""
        return self._decide("restore", review, user, business, first_day, last_day, reason)

    def _decide(self, *values: object) -> "Published":
        names = "action", "review_id", "user_id", "business_id", "from", "to", "reason"
        return self._publisher.decide(Decision.checked(dict(zip(names, values, strict=True))))

    def scored(
        self,
        *,
        from_start: bool = False,
        last: int = 0,
        group: str | None = None,
        timeout: float | None = None,
    ) -> Generator[ScoredReview | Deletion, None, None]:
        """Scored reviews, and a Deletion for each tombstone, at least once each.

        It begins with what is scored after this call, or `last` events earlier in each partition,
        or at the start. A `group` shares the work, and resumes where it stopped: an event counts
        as handled once the next is asked for. A group with no offsets begins at the start, unless
        `last` is given. It ends after `timeout` seconds with no event.
        """
        from fairstars.kafka.consuming import Feed, Output

        output = Output.scored(self.settings)
        return Feed(self.settings, output, from_start, last, group, timeout).events()

    def rating_changes(
        self,
        *,
        from_start: bool = False,
        last: int = 0,
        group: str | None = None,
        timeout: float | None = None,
    ) -> Generator[RatingEvent | Unrated, None, None]:
        """Each business's rating whenever it changes, or Unrated; otherwise as `scored`."""
        from fairstars.kafka.consuming import Feed, Output

        output = Output.ratings(self.settings)
        return Feed(self.settings, output, from_start, last, group, timeout).events()

    def most_helpful(
        self,
        business_id: Id,
        limit: int = 10,
        offset: int = 0,
        *,
        stars: Stars = None,
        with_text: bool = False,
    ) -> list[BusinessReview]:
        """`business_reviews`, by readers' votes and predicted helpfulness."""
        return self.business_reviews(
            business_id, limit, offset, order="helpful", stars=stars, with_text=with_text
        )

    def business_reviews(
        self,
        business_id: Id,
        limit: int = 10,
        offset: int = 0,
        *,
        order: Order = "newest",
        stars: Stars = None,
        with_text: bool = False,
    ) -> list[BusinessReview]:
        """A business's reviews; with `stars`, only those of that whole star or those stars.

        Redis holds no text, so `with_text` reads it from Kafka. It is None where the record has
        expired or needs a Schema Registry.
        """
        reviews = super().business_reviews(business_id, limit, offset, order=order, stars=stars)
        if with_text and reviews:
            from fairstars.mapping.texts import add_texts

            add_texts(self._database, reviews)
        return reviews

    def lag(self) -> int:
        """How many published events the workers have yet to acknowledge."""
        from fairstars.kafka.topics import open_topics

        with open_topics(self.settings) as topics:
            return topics.lag(self.settings.group)

    def wait_until_settled(self, timeout: float = 60) -> None:
        """Wait until all that was published before this call is scored and in every rating.

        Raises Unavailable after `timeout` seconds.
        """
        from fairstars.kafka.topics import open_topics
        from fairstars.store.progress import (
            maintenance_due,
            maintenance_under_way,
            pending,
            stored_offsets,
        )

        deadline, database = time.monotonic() + timeout, self._database

        def wait_while(waiting: Any, what: str) -> None:
            while left := waiting():
                if time.monotonic() > deadline:
                    raise Unavailable(
                        f"after {timeout:g} s, {what.format(left)}. Is `fairstars worker` running?"
                    )
                time.sleep(0.02)

        def unstored() -> int:
            stored = stored_offsets(database, ends)
            return sum(max(0, end - stored[partition]) for partition, end in ends.items())

        def undrained(kind: OwnerKind, marked_by: int) -> bool:
            return any(at <= marked_by for at in pending(database, kind).values())

        with open_topics(self.settings) as topics:
            ends = topics.ends(self.settings.topic)
            wait_while(unstored, "{:,} events are not yet stored")
            wait_while(lambda: topics.lag(self.settings.group, ends), "{:,} are not yet published")
            running = topics.members(self.settings.group)
        # Without a worker, ratings are exact against the stored calibration, and nothing is due.
        wait_while(lambda: (maintenance_due if running else maintenance_under_way)(database), "{}")
        for kind, what in _UNDRAINED.items():
            for _ in range(2 if running or kind == "user" else 0):  # A pass may mark its row again.
                wait_while(functools.partial(undrained, kind, database.now()), what)
