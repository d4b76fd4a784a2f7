"""Every Prometheus metric of a worker."""

from prometheus_client import Counter, Gauge, Histogram

EVENTS = Counter("fairstars_events", "Records handled, refused ones included.")
TEXTS = Counter("fairstars_texts", "Reviews that have a text.")
UNREAD = Counter("fairstars_unread_texts", "Texts that the model could not read.")
STALE = Counter("fairstars_stale_events", "Late copies of an older version, which were dropped.")
DEAD_LETTERS = Counter("fairstars_dead_letters", "Events refused.")
RETRIES = Counter("fairstars_retries", "Attempts that met an outage.")
REPLAYS = Counter("fairstars_replays", "Times that Redis was found to have lost writes.")
SWEPT = Counter("fairstars_swept_edges", "Users and reviews that the sweep has handled.")
LAG = Gauge("fairstars_lag", "Records in this worker's partitions that it has yet to acknowledge.")
OLDEST_DIRTY = Gauge(
    "fairstars_oldest_dirty_user_seconds", "How long a changed bias has waited for the sweep."
)
MEAN_RESIDUAL = Gauge(
    "fairstars_mean_residual",
    "Stars minus predicted stars, over roughly the last 10,000 reviews. Far from 0 means drift.",
)
LATENCY = Histogram(
    "fairstars_latency_seconds",
    "From a record's timestamp to its scored event, for the first record of each run.",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300),
)
