"""`python -m tests.rigs.dying STEP CALLS COMMAND...` is `fairstars COMMAND...`, until it kills
itself with SIGKILL as STEP returns for the CALLS-th time with work done. STEP:STOP freezes it."""

import functools
import inspect
import os
import signal
import sys

from fairstars.store.format_1 import Format1
from fairstars.store.writing import sweep
from fairstars.store.writing.rounds import Round
from fairstars.store.writing.writer import Writer
from fairstars_app.cli import main
from streams.kafka.sink import Outlet, Sink
from streams.kafka.source import Source
from streams.pipeline.ratings_feed import RatingsFeed
from streams.pipeline.scoring import Outputs, Scorer


def committed(kind, cause="review"):
    return lambda _, step, *guards: (step.kind, step.transaction.cause) == (kind, cause)


# Each step is a method, and a test of whether a call to it did real work.
STEPS = {
    "score": (Scorer, "score", lambda scored, *_: len(scored.changes.keys)),
    "store": (Writer, "write", lambda written, *_: written.biases),
    "about-to-publish": (Outputs, "__bool__", lambda some, *_: some),
    "publish-some": (Outlet, "_queue", lambda *_: True),
    "publish": (Sink, "send", lambda _, sink, topic, records: records),
    "acknowledge": (
        Source,
        "acknowledge",
        lambda _, __, b: any(s.end > s.start for s, _ in b.runs),
    ),
    "sweep": (sweep, "publish", lambda _, __, rows: rows[0].kind == "user"),
    "announce": (RatingsFeed, "announce", lambda *_: True),
    "review-step": (Round, "commit", committed("review")),
    "user-step": (Round, "commit", committed("user")),
    "business-step": (Round, "commit", committed("business")),
    "sweep-step": (Round, "commit", committed("business", "bias")),
    "copy-step": (Round, "commit", committed("user", "settings")),
    "copied": (Format1, "offsets", lambda *_: True),
}


def die_after(step, calls):
    step, _, how = step.partition(":")
    owner, name, worked = STEPS[step]
    method = getattr(owner, name)

    def after(result, arguments):
        nonlocal calls
        if worked(result, *arguments) and (calls := calls - 1) == 0:
            os.kill(os.getpid(), signal.Signals[f"SIG{how or 'KILL'}"])
        return result

    @functools.wraps(method)
    async def awaited(*arguments):
        return after(await method(*arguments), arguments)

    @functools.wraps(method)
    def called(*arguments):
        return after(method(*arguments), arguments)

    setattr(owner, name, awaited if inspect.iscoroutinefunction(method) else called)


if __name__ == "__main__":
    die_after(sys.argv[1], int(sys.argv[2]))
    main(sys.argv[3:])
