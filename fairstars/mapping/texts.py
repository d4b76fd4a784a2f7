"""Read the texts of stored reviews from their records, as Redis holds none."""

from collections.abc import Sequence
from contextlib import suppress

from fairstars.errors import InvalidEvent
from fairstars.events import Review
from fairstars.kafka.raw_io import read_positions
from fairstars.mapping.decoder import Decoder
from fairstars.mapping.unchanged import EarlierTexts, Lacking, lacks_text
from fairstars.results import BusinessReview
from fairstars.store.database import Database
from fairstars.store.keys import row_keys
from fairstars.store.layout import REVIEW
from fairstars.store.stored_settings import stored_mapping
from fairstars.versions import position


def add_texts(database: Database, reviews: Sequence[BusinessReview]) -> None:
    """Set the title and text of each review whose record can be read."""
    decoder, found = Decoder(stored_mapping(database)), []
    rows = database.rows("review", row_keys("review", (review.review_id for review in reviews)))
    versions = [REVIEW.one(row.state).version for row in rows]
    records = read_positions(database.settings, map(position, versions))
    for review, version in zip(reviews, versions, strict=True):
        with suppress(InvalidEvent, KeyError):
            event, _ = decoder.read(records[position(version)])
            if isinstance(event, Review) and event.review_id == review.review_id:
                found.append((review, Lacking(event, version)))
    if lacking := [each for _, each in found if lacks_text(each.review)]:
        EarlierTexts(database, decoder).fill(lacking)
    for review, (event, _) in found:
        review.title, review.text = event.title, event.text
