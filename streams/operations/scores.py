"""Score a partition's reviews as a replay would, and only return the scores."""

from contextlib import closing, suppress

import numpy as np

from fairstars.errors import InvalidEvent
from fairstars.events import Review
from fairstars.kafka.copies import original
from fairstars.mapping.decoder import Decoder
from fairstars.mapping.unchanged import EarlierTexts, Lacking, lacks_text
from fairstars.model import Model
from fairstars.ratings import RatingSettings
from fairstars.settings import Settings
from fairstars.store.database import Database, pages
from fairstars.store.writing.changes import Changes
from streams.kafka.registry import Registry
from streams.kafka.scanning import scan
from streams.operations.partitions import same_model
from streams.operations.processes import Progress

SCORE = np.dtype([("signature", "S33"), ("residual", "<i2"), ("consensus", "<i2")])


def signatures(keys: np.ndarray, versions: np.ndarray) -> np.ndarray:
    """What names one version of one review."""
    return np.strings.add(keys, versions)


def scores_in(
    settings: Settings,
    rating: RatingSettings,
    model: Model | None,
    span: tuple[int, int, int],
    progress: Progress,
) -> np.ndarray:
    """A SCORE for each review in (partition, start, end). A child process is given no `model`."""
    model = model or same_model(settings.model, rating.model)
    decoder, parts = Decoder(rating.mapping, Registry(settings.registry_url)), [np.zeros(0, SCORE)]
    with closing(Database(settings)) as database:
        for records in pages(scan(settings, *span), 2000):
            reviews, versions = list[Review](), list[bytes]()
            for record in records:
                with suppress(InvalidEvent):
                    event, version = decoder.read(original(record) if record.headers else record)
                    if isinstance(event, Review):
                        reviews.append(event)
                        versions.append(version)
            pairs = zip(reviews, versions, strict=True)
            if lacking := [Lacking(*pair) for pair in pairs if lacks_text(pair[0])]:
                EarlierTexts(database, decoder).fill(lacking)
            changes = Changes.of(reviews, versions, model.score(reviews))
            parts.append(part := np.empty(len(reviews), SCORE))
            part["signature"] = signatures(changes.keys, changes.states["version"])
            for name in ("residual", "consensus"):
                part[name] = changes.states[name]
            progress(len(records))
    return np.concatenate(parts)
