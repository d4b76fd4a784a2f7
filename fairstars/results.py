"""What the queries return, besides a Rating and a UserBias."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from fairstars.ratings import Rating

Order = Literal["helpful", "newest", "oldest"]
_Time = Annotated[datetime, Meta(tz=True)] | None


class BusinessReview(Struct):
    """One of a business's reviews. `title` and `text` are filled only when asked for.

    `helpfulness` is the prediction alone. `written_at` is None for history that has no date.
    """

    review_id: str
    user_id: str | None
    stars: float
    user_bias: float
    helpfulness: float
    helpful_votes: int
    total_votes: int
    written_at: _Time
    title: str | None = None
    text: str | None = None


class UserReview(Struct, frozen=True):
    """One of a user's reviews."""

    review_id: str
    business_id: str
    stars: float
    predicted_stars: float | None
    helpfulness: float
    helpful_votes: int
    total_votes: int
    written_at: _Time


class Influence(Struct, frozen=True):
    """`effect` is the stars that taking out this user's bias adds to the business's rating."""

    user_id: str
    reviews: int
    bias: float
    effect: float


class Step(Struct, frozen=True):
    """One part of the formula: it adds `effect` to the figure before it, which gives `result`."""

    cause: str  # repeats, bias, age or surges
    effect: float
    result: float
    detail: str


class RatingMonth(Struct, frozen=True):
    """A business's votes of one month, such as 2024-03; None is history with no date.

    `adjusted` is the mean of the months' `mean`, by `weight`. A surge is `held` down.
    """

    month: str | None
    votes: int
    mean: float
    weight: float
    held: bool


class Adjustment(Struct, frozen=True):
    """Why a rating moved: raw + the effects of `steps` = adjusted.

    `reviewers` is filled only when asked for, and raw + their effects + `others` = adjusted too.
    """

    rating: Rating
    steps: list[Step]
    repeat_reviews: int
    harsh_reviewers: int
    generous_reviewers: int
    held_months: int
    reviewers: list[Influence]
    others: float


class Overview(Struct, frozen=True):
    """The whole store. `bias_histogram` counts users by their bias, to the nearest 0.1 star."""

    model: str | None
    reviews: int
    businesses: int
    users: int
    bias_histogram: list[tuple[float, int]]
    site_mean: float | None
    site_residual: float | None
