"""The demo, step by step."""

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click
import httpx

from fairstars.client import Client
from fairstars.errors import Unavailable
from fairstars.events import Event
from fairstars.settings import Settings, variable
from fairstars_app.demo import report
from fairstars_app.demo.system import System, temporary_system
from fairstars_app.local.ports import HOST, free_port
from fairstars_app.web.access import token_for
from offline.history import as_history
from offline.reading import ReadOptions, read_events

SAMPLE = Path(__file__).with_name("sample.jsonl")

_SHOWN_REVIEWS = 8
_STALLED_SECONDS = 300


def run_demo(
    file: str | None, reading: ReadOptions, settings: Settings, serve: bool, port: int | None
) -> None:
    token = serve and token_for(HOST)
    if file is None:
        click.echo("Using the bundled sample. It is model-written: no review or business is real.")
    events = as_history(read_events([file or str(SAMPLE)], reading if file else ReadOptions()))
    # Reading first finds a bad file before any server is downloaded or started.
    first = list(itertools.islice(events, _SHOWN_REVIEWS))
    click.echo("Starting Kafka, Redis and a worker...")
    with temporary_system(settings) as system, Client(system.settings) as client:
        port = port or free_port()
        if serve:
            system.run("serve", "--port", str(port))
        count = _stream(system, client, iter(first))
        report.show_scored(client, first)
        click.echo()
        count += _stream(system, client, events)
        click.echo(f"All {count:,} events went through Kafka and the worker into Redis.")
        report.show_biases(client)
        report.show_ratings(client)
        report.show_examples(client)
        if serve:
            _stay_up(system, f"http://{HOST}:{port}", bool(token))
    click.echo("\nThe servers are stopped, and their data is removed.")


def _stream(system: System, client: Client, events: Iterator[Event]) -> int:
    """Publish, and wait for as long as the worker makes progress."""
    count = client.publish_many(events)
    waiting_for, since = "", time.monotonic()
    while True:
        system.check()
        try:
            client.wait_until_settled(2)
            return count
        except Unavailable as error:
            if str(error) != waiting_for:
                waiting_for, since = str(error), time.monotonic()
            elif time.monotonic() - since > _STALLED_SECONDS:
                raise


def _stay_up(system: System, url: str, locked: bool) -> None:
    while not _answers(url):
        system.check()
        time.sleep(0.1)
    with suppress(KeyboardInterrupt):
        click.echo("\nTo use these servers from another terminal:")
        for name in ("kafka", "redis_url"):
            click.echo(f"  export {variable(name)}={getattr(system.settings, name)}")
        asks = "and asks for FAIRSTARS_TOKEN" if locked else ""
        click.echo(f"\nThe live page is at {url}/ {asks} (Ctrl-C stops everything)")
        while True:
            system.check()
            time.sleep(0.5)


def _answers(url: str) -> bool:
    try:
        httpx.get(f"{url}/health", trust_env=False)
    except httpx.TransportError:
        return False
    return True
