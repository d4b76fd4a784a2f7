"""`up` and `down`: Kafka and Redis on this machine."""

from pathlib import Path

import click

from fairstars.settings import Settings, variable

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


COMMANDS = [up, down]
