"""Serve the HTTP API and the live page."""

import click

from fairstars.settings import Settings
from fairstars_app.options import KAFKA, REDIS, with_settings


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    envvar="FAIRSTARS_HTTP_HOST",
    show_envvar=True,
    help="Address to listen on. Any but loopback needs FAIRSTARS_TOKEN.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    envvar="FAIRSTARS_HTTP_PORT",
    show_envvar=True,
    help="0 takes a free one.",
)
@with_settings("model", *KAFKA, "group", *REDIS)
def serve(settings: Settings, host: str, port: int) -> None:
    """Serve the live page and a read-only HTTP API.

    If FAIRSTARS_TOKEN is set, API requests must send it as a bearer token.
    """
    from fairstars_app.web.access import token_for
    from fairstars_app.web.listening import listen, server_for, url_of

    token = token_for(host)
    with listen(host, port) as listener:
        from fairstars.model import Model
        from fairstars_app.web.app import create_app

        server = server_for(create_app(settings, Model.load(settings.model), token))
        click.echo(f"Serving Fairstars at {url_of(listener)} (Ctrl-C stops it)")
        server.run([listener])


COMMANDS = [serve]
