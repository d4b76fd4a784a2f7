"""Serve /metrics and /health."""

import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, generate_latest

from fairstars.errors import FairstarsError
from streams import metrics

STALLED_SECONDS = 15
_FLOOD_COUNT, _FLOOD_SHARE = 100, 0.1


class Health:
    """Healthy means progress: batches get through Redis and Kafka, even when they are empty.

    A flood of dead letters is `degraded` but still 200, as a restart would not cure it.
    """

    def __init__(self) -> None:
        self._progressed_at: float | None = None
        self._counts: deque[tuple[float, float]] = deque([(0, 0)], maxlen=240)

    def note(self, progressed_at: float) -> None:
        """Call four times a second."""
        self._progressed_at = progressed_at
        self._counts.append(_counts())

    def report(self) -> tuple[int, dict[str, Any]]:
        if self._progressed_at is None:
            return 503, {"status": "starting"}
        idle = time.monotonic() - self._progressed_at
        events, dead = (now - then for now, then in zip(_counts(), self._counts[0], strict=True))
        flood = dead >= _FLOOD_COUNT and dead >= _FLOOD_SHARE * events
        stalled = idle > STALLED_SECONDS
        return 503 if stalled else 200, {
            "status": "stalled" if stalled else "degraded" if flood else "ok",
            "seconds_since_progress": round(idle, 1),
            "lag": int(_sample(metrics.LAG)),
            "dead_letters_last_minute": int(dead),
        }


def _sample(metric: Counter | Gauge) -> float:
    [family] = metric.collect()
    return family.samples[0].value


def _counts() -> tuple[float, float]:
    return _sample(metrics.EVENTS), _sample(metrics.DEAD_LETTERS)


def serve(health: Health, host: str, port: int) -> int:
    """Answer in the background until the process ends. Returns the port."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                status, kind, body = 200, CONTENT_TYPE_LATEST, generate_latest()
            else:
                status, report = health.report() if path == "/health" else (404, {})
                kind, body = "application/json", json.dumps(report).encode()
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Probes would fill the log."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise FairstarsError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
    return server.server_port
