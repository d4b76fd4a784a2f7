"""Who may ask: whoever has the token or, where there is none, this machine alone."""

import hmac
import ipaddress
import os
import re
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairstars.errors import FairstarsError
from fairstars_app.web.problems import problem

_HEADERS = {
    # With Trusted Types required, the browser refuses to parse any string as markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_bearer = HTTPBearer(auto_error=False, description="The server's FAIRSTARS_TOKEN.")


def _is_loopback(host: str) -> bool:
    """Names are not looked up: what another name points to can change."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def token_for(host: str) -> str | None:
    """FAIRSTARS_TOKEN. Raises FairstarsError if listening on `host` needs one and none is set."""
    token = os.environ.get("FAIRSTARS_TOKEN", "").strip()
    if not token and not _is_loopback(host):
        raise FairstarsError(
            f"other machines could reach {host or 'every address'}, so set FAIRSTARS_TOKEN to a "
            "secret, such as the output of `openssl rand -hex 24`"
        )
    if not (token.isascii() and token.isprintable()):
        raise FairstarsError("FAIRSTARS_TOKEN travels in a header, so it must be printable ASCII")
    return token or None


def requiring(token: str) -> Callable[..., Awaitable[None]]:
    """A dependency that refuses a request without the token."""

    async def check(sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> None:
        if not (sent and hmac.compare_digest(sent.credentials.encode(), token.encode())):
            raise HTTPException(
                401,
                "send the server's FAIRSTARS_TOKEN in the header `Authorization: Bearer TOKEN`",
                {"WWW-Authenticate": "Bearer"},
            )

    return check


class BrowserGuard:
    """Limits what a browser may do with each answer.

    With `local_only`, it also refuses a Host other than loopback. A web site could otherwise point
    its own name at 127.0.0.1, and read the API through a visitor's browser (DNS rebinding).
    """

    def __init__(self, app: ASGIApp, local_only: bool) -> None:
        self._app, self._local_only = app, local_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._app
        if self._local_only and scope["type"] == "http":
            host = re.sub(r":\d*$", "", Headers(scope=scope).get("host", "")).strip("[]")
            if not _is_loopback(host):
                answer = problem(
                    403, "use localhost or 127.0.0.1; to allow other names, set FAIRSTARS_TOKEN"
                )
        await answer(scope, receive, send_guarded)
