"""`demo`: the whole system, on servers that last as long as the command."""

from typing import TYPE_CHECKING

import click

from fairstars.settings import Settings
from fairstars_app.options import RATING, with_settings
from fairstars_app.reading_options import with_reading

if TYPE_CHECKING:
    from offline.reading import ReadOptions


@click.command()
@click.argument("file", required=False)
@click.option("--serve", is_flag=True, help="Also serve the live page, and stay up until Ctrl-C.")
@click.option(
    "--port", type=click.IntRange(1, 65535), help="Port for the live page. Without it, a free one."
)
@with_settings(*RATING)
@with_reading
def demo(
    file: str | None, serve: bool, port: int | None, settings: Settings, reading: "ReadOptions"
) -> None:
    """Run the whole system on FILE, or on a small model-written sample.

    It starts its own Kafka, Redis and worker on free ports, shows scored reviews and adjusted
    ratings, and leaves nothing running.
    """
    from fairstars_app.demo.tour import run_demo

    if port and not serve:
        raise click.UsageError("--port is for --serve")
    # The other settings describe the user's own servers, which the demo must leave alone.
    own = Settings(**{name: getattr(settings, name) for name in RATING})
    run_demo(file, reading, own, serve, port)


COMMANDS = [demo]
