"""Count a published batch in the worker's metrics."""

import time
from collections.abc import Sequence

from fairstars.formula import NO_RESIDUAL
from fairstars.store.writing.writer import Written
from streams.metrics import EVENTS, LATENCY, MEAN_RESIDUAL, STALE, TEXTS, UNREAD
from streams.pipeline.scoring import Scored

_recent = [0.0, 0.0]  # residuals and their sum, both fading as new ones arrive
MEAN_RESIDUAL.set_function(lambda: _recent[1] / _recent[0] / 1000 if _recent[0] else 0)


def observe(timestamps: Sequence[int], scored: Scored, written: Written) -> None:
    now = time.time()
    for timestamp in timestamps:
        LATENCY.observe(max(0, now - timestamp / 1000))
    states = scored.changes.states
    residuals = states["residual"][(states["stars"] > 0) & (states["residual"] != NO_RESIDUAL)]
    if count := len(residuals):
        kept = 0.9999**count
        _recent[:] = _recent[0] * kept + count, _recent[1] * kept + int(residuals.sum())
    EVENTS.inc(len(states) + len(scored.changes.decisions) + len(scored.refused))
    TEXTS.inc(scored.texts)
    UNREAD.inc(scored.texts - count)
    if stale := written.biases.count(None):
        STALE.inc(stale)
