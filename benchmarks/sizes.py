"""How much each measurement takes on. Counts are of reviews unless they say otherwise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    repeats: int = 1
    warm_up: int = 40_000
    backlog: int = 150_000
    baseline_cluster: int = 40_000
    peer_a: int = 600
    model: int = 20_000
    latency_seconds: int = 10
    stored: int = 100_000
    heavy_user: int = 10_000
    heavy_business: int = 100_000
    study: int = 3_000
    scale: tuple[int, ...] = (100_000, 1_000_000, 5_000_000)
    long_texts: int = 10_000
    large_file: int = 1_000_000


FULL = Sizes()
QUICK = Sizes(
    warm_up=2_000,
    backlog=20_000,
    baseline_cluster=10_000,
    peer_a=60,
    model=1_000,
    latency_seconds=2,
    stored=4_000,
    heavy_user=500,
    heavy_business=3_000,
    study=1_500,
    scale=(15_000, 30_000),
    long_texts=1_500,
    large_file=10_000,
)
