import asyncio
from dataclasses import replace

from fairstars import Client
from streams.source import Source
from tests.rigs.reviews import produce, reviews


def test_a_member_that_has_lost_its_coordinator_for_good_joins_anew(settings):
    produce(settings, reviews(50))

    async def consume(client):
        source = Source(replace(settings, session_seconds=1.5), settings.group)
        await source.start()
        await source.poll()
        source.rewind({})
        # From here on, its heartbeats and commits wait for ever.
        source._consumer._coordinator.ensure_coordinator_known = asyncio.Event().wait

        async def read():
            while True:
                source.acknowledge(await source.poll())

        async with asyncio.timeout(60), asyncio.TaskGroup() as tasks:
            reading = tasks.create_task(read())
            while await asyncio.to_thread(client.lag):
                await source.commit()
            reading.cancel()
        await source.stop()

    with Client(settings) as client:
        assert client.lag() == 50
        asyncio.run(consume(client))
        assert client.lag() == 0
