"""What the queries return, besides a Rating and a UserBias."""

from msgspec import Struct

from fairstars.ratings import Rating


class BusinessReview(Struct):
    """One of a business's reviews. `title` and `text` are filled only when asked for."""

    review_id: str
    user_id: str | None
    stars: float
    user_bias: float
    helpfulness: float
    title: str | None = None
    text: str | None = None


class UserReview(Struct, frozen=True):
    """One of a user's reviews."""

    review_id: str
    business_id: str
    stars: float
    predicted_stars: float | None
    helpfulness: float


class Influence(Struct, frozen=True):
    """`effect` is the stars that taking out this user's bias adds to the business's rating."""

    user_id: str
    reviews: int
    bias: float
    effect: float


class Adjustment(Struct, frozen=True):
    """Why a rating moved: raw + the effects of `reviewers` + `others`, held within 1 to 5."""

    rating: Rating
    reviewers: list[Influence]
    others: float


class Overview(Struct, frozen=True):
    """The whole store. `bias_histogram` counts users by their bias, to the nearest 0.1 star."""

    model: str | None
    reviews: int
    businesses: int
    users: int
    bias_histogram: list[tuple[float, int]]
