"""Put an agent together, for a worker or a replay."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from aiokafka.errors import KafkaConnectionError, KafkaError
from fairstars.store.writer import Writer

from fairstars.errors import FairstarsError, Unavailable
from fairstars.model import Model
from fairstars.settings import Settings
from streams.agent import Agent
from streams.dead_letters import DeadLetters
from streams.erasures import Erasures
from streams.registry import Registry
from streams.scoring import Scorer
from streams.sink import Sink
from streams.source import Source


@asynccontextmanager
async def open_agent(
    settings: Settings,
    model: Model,
    writer: Writer,
    group: str,
    replayed: Iterable[int] | None = None,
) -> AsyncIterator[tuple[Source, Agent]]:
    """Connect to Kafka, and commit on leaving.

    With `replayed`, the agent reads those partitions alone and repeats no dead letters.
    """
    source, sink = Source(settings, group), Sink(settings)
    dead_letters = DeadLetters(sink, settings.dead_topic) if replayed is None else None
    scorer = Scorer(model, Registry(settings.registry_url), Erasures(writer.database))
    agent = Agent(settings, source, scorer, writer, sink, dead_letters)
    _tune_interpreter()
    try:
        await asyncio.gather(sink.start(), source.start(replayed))
        yield source, agent
    except Exception as raised:
        error = raised
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, KafkaError):
            kind = Unavailable if isinstance(error, KafkaConnectionError) else FairstarsError
            raise kind(f"Kafka at {settings.kafka}: {error!r}") from error
        raise error from error.__cause__
    finally:
        agent.stopping.set()
        with suppress(TimeoutError, KafkaError):
            async with asyncio.timeout(2):
                await asyncio.gather(source.stop(), sink.stop())


def _tune_interpreter() -> None:
    # The Redis thread needs the interpreter for an instant at a time, and Redis idles meanwhile.
    sys.setswitchinterval(0.0005)
    # Batches hold no cycles, so looking for them after every 700 objects is wasted.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
