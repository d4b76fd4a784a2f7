"""Show how the workers read the topic, and whether its marks fit their scale."""

from collections.abc import Iterator

from fairstars.store.database import Database
from fairstars.store.stored_settings import stored_mapping
from fairstars_app.status.check import Check, check
from streams.pipeline.scale_guard import ScaleGuard


def mapping_checks(database: Database) -> Iterator[Check]:
    mapping = stored_mapping(database)
    guard = ScaleGuard(database, mapping)
    detail = str(mapping) if mapping else "none"
    doubted = guard.doubt() and "recent events had marks off the scale; they may need --scale"
    yield check("mapping", detail, problem=guard.verdict(), warning=doubted)
