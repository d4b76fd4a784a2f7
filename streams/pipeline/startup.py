"""Put an agent together, for a worker or a replay."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fairstars.model import Model
from fairstars.settings import Settings
from fairstars.store.writing.writer import Writer
from streams.kafka.admin import Admin
from streams.kafka.sink import Sink
from streams.kafka.source import Source
from streams.kafka.survey import Survey
from streams.pipeline.agent import Agent
from streams.pipeline.dead_letters import DeadLetters
from streams.pipeline.scoring import Scorer

# Of scoring. The few batches in hand must end within the time that a stop or a rebalance gives.
_BATCH_SECONDS = 0.25


@asynccontextmanager
async def open_agent(
    settings: Settings, model: Model, workers: Writer, replay: Writer | None = None
) -> AsyncIterator[tuple[Source, Agent, Survey]]:
    """Connect to Kafka. The caller gives the Source its partitions, and runs the Survey.

    With `replay`, the agent writes through that, and repeats no dead letters.
    """
    most_records = model.reviews_within(_BATCH_SECONDS)
    with closing(Admin(settings)) as admin, closing(Source(settings, most_records)) as source:
        survey = Survey(source, admin, workers)
        await survey.look()
        async with Sink(settings, admin) as sink:
            await sink.prepare(settings.scored_topic)
            dead_letters = None if replay else DeadLetters(sink, settings.dead_topic)
            scorer = Scorer(model, workers.database, workers.settings.mapping)
            agent = Agent(settings, source, scorer, replay or workers, sink, dead_letters)
            _tune_interpreter()
            try:
                yield source, agent, survey
            except ExceptionGroup as raised:
                error: BaseException = raised
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                raise error from error.__cause__
            finally:
                agent.stopping.set()


def _tune_interpreter() -> None:
    # The Redis thread needs the interpreter for an instant at a time, and Redis idles meanwhile.
    sys.setswitchinterval(0.0005)
    # Batches hold no cycles, so looking for them after every 700 objects is wasted.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
