"""Score reviews, and read bias-adjusted ratings.

Each name is imported on first use: the client needs no model, and the model needs no Redis.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairstars.async_client import AsyncClient as AsyncClient
    from fairstars.client import Client as Client
    from fairstars.errors import FairstarsError as FairstarsError
    from fairstars.errors import InvalidEvent as InvalidEvent
    from fairstars.errors import Unavailable as Unavailable
    from fairstars.events import Deletion as Deletion
    from fairstars.events import RatingEvent as RatingEvent
    from fairstars.events import Review as Review
    from fairstars.events import ScoredReview as ScoredReview
    from fairstars.events import Unrated as Unrated
    from fairstars.events import VoteCount as VoteCount
    from fairstars.model import Model as Model
    from fairstars.ratings import Rating as Rating
    from fairstars.ratings import UserBias as UserBias
    from fairstars.settings import Settings as Settings

_HOMES = {
    "async_client": ("AsyncClient",),
    "client": ("Client",),
    "errors": ("FairstarsError", "InvalidEvent", "Unavailable"),
    "events": ("Deletion", "RatingEvent", "Review", "ScoredReview", "Unrated", "VoteCount"),
    "model": ("Model",),
    "ratings": ("Rating", "UserBias"),
    "settings": ("Settings",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
