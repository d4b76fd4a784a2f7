"""The one table of column names."""

import re
from collections import defaultdict
from collections.abc import Sequence

# For each field, its names from the most to the least certain. The names in one string rank
# equally, so a file with two of them is ambiguous. Letter case and punctuation do not count.
NAMES = {
    "review_id": ("review_id", "id", "comment_id feedback_id uuid"),
    "business_id": (
        "business_id",
        "parent_asin",
        "product_id product/product_id asin item_id app_id hotel_id listing_id place_id book_id "
        "restaurant_id offering_id gmap_id clothing_id comment_post_id",
        "sku product_sku store_id shop_id location_id package_name",
        "product_handle product_slug",
        "business product item app hotel restaurant business_name product_name product_title "
        "item_name app_name hotel_name restaurant_name",
    ),
    "user_id": (
        "user_id",
        "review/user_id reviewer_id customer_id author_id buyer_id member_id",
        "reviewer_email customer_email author_email user_email buyer_email comment_author_email",
        "email email_address",
        "user author.uri",
    ),
    "stars": (
        "stars",
        "star_rating overall rating score star review/score review_rating review_stars "
        "overall_rating ratings.overall user_rating reviews.rating im:rating",
    ),
    "text": (
        "text",
        "review_text review_body review_content reviews.text comment_content review_message",
        "body content review comment comments feedback",
    ),
    "title": (
        "review_title review/summary review_headline reviews.title",
        "title",
        "summary headline subject",
    ),
    "created_at": (
        "created_at",
        "unix_review_time review_submit_millis_since_epoch",
        "review_date review/time date_created created_date submitted_at published_at reviews.date",
        "timestamp created review_created_utc comment_date create_time created_on inserted_at",
        "date",
        "time at",
    ),
    "updated_at": (
        "updated_at",
        "modified_at edited_at date_modified last_modified last_updated updated update_time "
        "updated_on review_last_update_millis_since_epoch",
    ),
    # Either a count, or a pair such as [13, 14] or 13/14.
    "helpful_votes": (
        "helpful_votes",
        "helpfulness_numerator review/helpfulness helpful helpful_vote helpful_count",
        "useful votes.useful vote thumbs_up_count im:vote_sum",
    ),
    "total_votes": ("total_votes", "helpfulness_denominator im:vote_count"),
    "deleted": ("deleted", "is_deleted", "deleted_at"),
    "backfill": ("backfill",),
}
# Many people may share one of these, and one may not even be the reviewer's.
DISPLAY_NAMES = ("username", "reviewer", "author", "customer", "nickname", "reviewernickname")


def plain(name: str) -> str:
    """A column's name without what varies between exports."""
    return re.sub(r"\.label$|[\W_]+", "", name).casefold()


MEANINGS = {
    plain(name): (field, rank)
    for field, ranks in NAMES.items()
    for rank, names in enumerate(ranks)
    for name in names.split()
}


def candidates(names: Sequence[str], chosen: dict[str, str]) -> dict[str, list[list[str]]]:
    """For each field, the columns that could hold it, in groups from the most certain."""
    ranked: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    asked = {plain(name) for name in chosen.values()}
    for name in names:
        field, rank = MEANINGS.get(plain(name), (None, 0))
        # A connector's own columns begin with two underscores.
        if field and field not in chosen and plain(name) not in asked:
            ranked[field][rank + 10 * name.startswith("__")].append(name)
    found = {field: [ranks[rank] for rank in sorted(ranks)] for field, ranks in ranked.items()}
    # In Kaggle's Books_rating, `Id` is the book.
    if found.get("review_id") == [["Id"]] and "review/helpfulness" in names:
        book = found.pop("review_id")
        if "business_id" not in chosen:
            found.setdefault("business_id", book)
    for field, column in chosen.items():
        exact = [name for name in names if name == column]
        if column and (near := exact or [name for name in names if plain(name) == plain(column)]):
            found[field] = [near]
    return {field: found[field] for field in NAMES if field in found}
