"""`up`, `down` and `demo`: Fairstars on this machine's own servers."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fairstars.settings import Settings, variable
from fairstars_app.options import RULE, with_settings
from fairstars_app.reading_options import with_reading

if TYPE_CHECKING:
    from offline.reading import ReadOptions

_PORT = click.IntRange(1, 65535)
_folder_option = click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="FAIRSTARS_DIR",
    show_envvar=True,
    help="Folder for the servers' data and logs. Without it, your user data folder.",
)


def _data_folder(chosen: Path | None) -> Path:
    import platformdirs

    return chosen or platformdirs.user_data_path("fairstars")


@click.command()
@_folder_option
@click.option("--kafka-port", type=_PORT, default=9092)
@click.option("--redis-port", type=_PORT, default=6379)
def up(folder: Path | None, kafka_port: int, redis_port: int) -> None:
    """Start Kafka and Redis in the background, and create the topics.

    Prints an `export` line for each address that other commands would not find by themselves.
    """
    from fairstars.kafka.topics import ensure_topics
    from fairstars_app.local import LocalServers
    from fairstars_app.local.disk import needing_space

    folder, current = _data_folder(folder), Settings.from_env()
    servers = LocalServers(folder, kafka_port, redis_port)
    click.echo(f"Starting Kafka and Redis, with their data in {folder}", err=True)
    servers.start()
    names = ("topic", "scored_topic", "dead_topic", "partitions")
    settings = servers.settings(**{name: getattr(current, name) for name in names})
    with needing_space(servers.kafka.folder):
        ensure_topics(settings)
    click.echo(f"Kafka is at {settings.kafka}, and Redis at {settings.redis_url}", err=True)
    for name in ("kafka", "redis_url"):
        address = getattr(settings, name)
        if address != getattr(current, name) or address != getattr(Settings, name):
            click.echo(f"export {variable(name)}={address}")


@click.command()
@_folder_option
# The folder names the servers; the ports are accepted so that `down` can repeat `up`'s options.
@click.option("--kafka-port", type=_PORT, hidden=True, expose_value=False)
@click.option("--redis-port", type=_PORT, hidden=True, expose_value=False)
def down(folder: Path | None) -> None:
    """Stop the servers that `up` started. Their data stays."""
    from fairstars_app.local import LocalServers

    folder = _data_folder(folder)
    servers = LocalServers(folder)
    if servers.kafka.pid or servers.redis.pid:
        servers.stop()
        click.echo(f"Stopped. The data stays in {folder}")
    else:
        click.echo(f"No server is running from {folder}")


@click.command()
@click.argument("file", required=False)
@click.option("--serve", is_flag=True, help="Also serve the live page, and stay up until Ctrl-C.")
@click.option("--port", type=_PORT, help="Port for the live page. Without it, a free one.")
@with_settings(*RULE)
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
    rule = Settings(**{name: getattr(settings, name) for name in RULE})
    run_demo(file, reading, rule, serve, port)


COMMANDS = [demo, up, down]
