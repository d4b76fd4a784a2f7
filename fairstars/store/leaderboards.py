"""Read a leaderboard, which is a sorted set in each bucket."""

import heapq

from fairstars.store.database import Database
from fairstars.store.keys import BUCKETS
from fairstars.store.scores import TIER, TIERS, count_of


def leaders(database: Database, name: str, depth: int, min_count: int = 1) -> list[str]:
    """The best `depth` ids with a count of at least `min_count`. A higher count wins ties."""
    tiers = [tier for tier, end in enumerate((*TIERS[1:], None)) if end is None or min_count < end]
    # Buckets are alike, so each most likely has about its share. One that has more is asked again.
    ranges, read = [(b, tier) for b in BUCKETS for tier in tiers], 0
    page, best = min(depth, 4 + depth // 25), list[tuple[int, bytes]]()
    while ranges:
        replies = database.send(
            (
                *("ZREVRANGEBYSCORE", database.keys.leaderboard(name, bucket)),
                *((tier + 1) * TIER - 1, tier * TIER, "WITHSCORES", "LIMIT", read, page),
            )
            for bucket, tier in ranges
        )
        found = [
            [
                (int(float(score)) % TIER, id)
                for id, score in zip(reply[::2], reply[1::2], strict=True)
            ]
            for reply in replies
        ]
        enough = (row for rows in found for row in rows if count_of(row[0]) >= min_count)
        best = heapq.nlargest(depth, {*best, *enough})
        ranges = [
            each
            for each, rows in zip(ranges, found, strict=True)
            if len(rows) == page and (len(best) < depth or rows[-1] > best[-1])
        ]
        read, page = read + page, min(4 * page, 1000)
    return [id.decode() for _, id in best]
