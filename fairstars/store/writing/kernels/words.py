"""The fixed arguments of commands. A kernel knows each by its place in a table."""

from collections.abc import Sequence

from fairstars.store.keys import BUCKETS, Keys, Kind
from fairstars.store.layout import INDEXES, LEADERBOARDS, PUBLIC_FIELDS
from fairstars.store.session import DIGESTS

_VERBS = "DEL EVALSHA HDEL HINCRBY HMGET HSET UNLINK ZADD ZREM GT NX".split()  # noqa: SIM905
DEL, EVALSHA, HDEL, HINCRBY, HMGET, HSET, UNLINK, ZADD, ZREM, GT, NX = range(len(_VERBS))
COMMIT, RELEASE, PUBLIC_START, PUBLIC_END, FIELD = range(len(_VERBS), len(_VERBS) + 5)
MOST_FIELDS = max(map(len, PUBLIC_FIELDS.values()))

# `bias:N` counts the users near N tenths. A bias is within 8 stars even without a bound.
MOST_TENTHS = 80
COUNTERS = (
    *("users", "businesses", "reviews", "star_sum", "residuals", "residual_sum"),
    *(f"bias:{tenths}" for tenths in range(-MOST_TENTHS, MOST_TENTHS + 1)),
)
COUNTER = FIELD + MOST_FIELDS

# Each of these begins a run with a word for each bucket. The last two begin two runs.
RUN = len(BUCKETS)
FENCE, SUMMARY, TABLE, REMOVED, PENDING, TOTALS, OVERFLOW, INDEX, _, LEADERS = (
    COUNTER + len(COUNTERS) + RUN * run for run in range(10)
)


def words_of(keys: Keys, kind: Kind, fences: Sequence[bytes]) -> list[str]:
    """The table for one kind of row."""
    around, fields = keys.public_around(kind), PUBLIC_FIELDS.get(kind, ())
    boards = (f"leaders-{name}" for name in LEADERBOARDS.get(kind, ()))
    private = "bucket", f"{kind}-rows", "removed", f"{kind}-pending", "counters", "overflow"
    return [
        *(*_VERBS, DIGESTS["commit"], DIGESTS["release"], *around),
        *(*fields, *[""] * (MOST_FIELDS - len(fields)), *COUNTERS, *map(bytes.decode, fences)),
        *(keys.private(name, b) for name in (*private, *INDEXES, *boards) for b in BUCKETS),
    ]
