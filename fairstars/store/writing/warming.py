"""Compile the store's kernels, or read them from their cache, before the first review waits."""

import numpy as np

from fairstars.formula import Formula
from fairstars.store.layout import BUSINESS, BUSINESS_ITEM, FORMER, MONTH, REVIEW, USER
from fairstars.store.writing.arguments import Columns
from fairstars.store.writing.arrays import blank, read_items
from fairstars.store.writing.kernels.businesses import rate_businesses
from fairstars.store.writing.kernels.contributions import merge_contributions
from fairstars.store.writing.kernels.reviews import merge_reviews
from fairstars.store.writing.kernels.users import total_users
from fairstars.text.fingerprint import fingerprints


def warm_up() -> None:
    Columns([b""])
    fingerprints([])
    items, months = read_items(BUSINESS_ITEM, []), read_items(MONTH, [])
    rows, none = (np.zeros(0, bool), *items, *items), np.zeros(0, np.int64)
    merge_reviews(blank(REVIEW, 0), *read_items(FORMER, []), blank(REVIEW, 0), items[1])
    merge_contributions(*items, *items, False)
    total_users(Formula(), blank(USER, 0), *rows)
    rate_businesses(Formula(), blank(BUSINESS, 0), *rows, *months, none)
