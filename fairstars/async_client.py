"""The client for asyncio. Each call runs the plain client's in a thread."""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from fairstars.client import Client
from fairstars.events import Deletion, RatingEvent, ScoredReview, Unrated
from fairstars.settings import Settings

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _awaitable(
    method: Callable[Concatenate[Client, _Arguments], _Result],
) -> Callable[Concatenate["AsyncClient", _Arguments], Coroutine[Any, Any, _Result]]:
    @functools.wraps(method)
    async def call(
        self: "AsyncClient", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        return await asyncio.to_thread(method, self.blocking, *args, **kwargs)

    return call


class AsyncClient:
    """The methods of `Client`, to be awaited."""

    def __init__(self, settings: Settings | None = None, **overrides: Any) -> None:
        self.blocking = Client(settings, **overrides)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _awaitable(Client.close)
    publish = _awaitable(Client.publish)
    publish_many = _awaitable(Client.publish_many)
    delete = _awaitable(Client.delete)
    set_votes = _awaitable(Client.set_votes)
    hide = _awaitable(Client.hide)
    restore = _awaitable(Client.restore)
    decisions = _awaitable(Client.decisions)
    rating = _awaitable(Client.rating)
    ratings = _awaitable(Client.ratings)
    user = _awaitable(Client.user)
    users = _awaitable(Client.users)
    top = _awaitable(Client.top)
    most_moved = _awaitable(Client.most_moved)
    harshest = _awaitable(Client.harshest)
    most_generous = _awaitable(Client.most_generous)
    star_counts = _awaitable(Client.star_counts)
    business_reviews = _awaitable(Client.business_reviews)
    most_helpful = _awaitable(Client.most_helpful)
    why = _awaitable(Client.why)
    months = _awaitable(Client.months)
    user_reviews = _awaitable(Client.user_reviews)
    suspects = _awaitable(Client.suspects)
    overview = _awaitable(Client.overview)
    lag = _awaitable(Client.lag)
    wait_until_settled = _awaitable(Client.wait_until_settled)

    def scored(
        self,
        *,
        from_start: bool = False,
        last: int = 0,
        group: str | None = None,
        timeout: float | None = None,
    ) -> AsyncIterator[ScoredReview | Deletion]:
        """As `Client.scored`, counting from the first step of the loop."""
        return self._follow("scored", from_start, last, group, timeout)

    def rating_changes(
        self,
        *,
        from_start: bool = False,
        last: int = 0,
        group: str | None = None,
        timeout: float | None = None,
    ) -> AsyncIterator[RatingEvent | Unrated]:
        """As `Client.rating_changes`, counting from the first step of the loop."""
        return self._follow("ratings", from_start, last, group, timeout)

    async def _follow(self, output: str, *options: Any) -> AsyncIterator[Any]:
        from fairstars.kafka.consuming import Feed, Output

        run = functools.partial(asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1))
        settings = self.blocking.settings
        feed = await run(Feed, settings, getattr(Output, output)(settings), *options)
        try:
            while (events := await run(feed.poll)) is not None:
                for event in events:
                    yield event
        finally:
            await run(feed.close)
