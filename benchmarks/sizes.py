"""How much each measurement takes on. Counts are of reviews unless they say otherwise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    repeats: int = 3
    warm_up: int = 60_000
    ours: int = 400_000
    peer_a: int = 1_500
    peer_b: int = 200_000
    model: int = 20_000
    latency_seconds: int = 15
    scale: tuple[int, ...] = (100_000, 1_000_000)
    backlog: int = 2_000_000
    workers: int = 300_000
    shape: int = 150_000
    heavy_user: int = 10_000
    heavy_business: int = 100_000
    long_texts: int = 10_000
    small_file: int = 100_000
    large_file: int = 1_000_000
    publish: int = 200_000
    study: int = 5_000


FULL = Sizes()
QUICK = Sizes(
    repeats=1,
    warm_up=10_000,
    ours=30_000,
    peer_a=200,
    peer_b=20_000,
    model=2_000,
    latency_seconds=3,
    scale=(15_000, 30_000),
    backlog=60_000,
    workers=40_000,
    shape=15_000,
    heavy_user=1_500,
    heavy_business=15_000,
    long_texts=1_500,
    small_file=5_000,
    large_file=20_000,
    publish=15_000,
    study=2_000,
)
LARGE = 5_000_000
