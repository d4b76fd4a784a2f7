"""Serve /metrics, and the probes /health, /ready and /live."""

import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, Counter, Gauge, generate_latest

from fairstars.errors import FairstarsError
from streams import metrics
from streams.retry import outage_met_at

STALLED_SECONDS = 15
HUNG_SECONDS = 120
_FLOOD_COUNT, _FLOOD_SHARE = 100, 0.1


class Health:
    """Healthy means progress: batches get through Redis and Kafka, even when they are empty.

    A flood of dead letters is `degraded` but still 200, as a restart would not cure it.
    """

    def __init__(self) -> None:
        self.stopping = False
        self._progressed_at: float | None = None
        self._started_at = time.monotonic()
        self._counts: deque[tuple[float, float]] = deque([(0, 0)], maxlen=240)

    def note(self, progressed_at: float) -> None:
        """Call four times a second."""
        self._progressed_at = progressed_at
        self._counts.append(_counts())

    def still_starting(self) -> None:
        """The start is slow for a good reason."""
        self._started_at = time.monotonic()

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

    def readiness(self) -> tuple[int, dict[str, Any]]:
        return (503, {"status": "stopping"}) if self.stopping else self.report()

    def liveness(self) -> tuple[int, dict[str, Any]]:
        """Fails only where a restart may help: no progress, and no outage to explain that."""
        accounted_for = max(self._progressed_at or self._started_at, outage_met_at())
        hung = time.monotonic() - accounted_for > HUNG_SECONDS
        return (503, {"status": "hung"}) if hung else (200, {"status": "alive"})


def _sample(metric: Counter | Gauge) -> float:
    [family] = metric.collect()
    return family.samples[0].value


def _counts() -> tuple[float, float]:
    return _sample(metrics.EVENTS), _sample(metrics.DEAD_LETTERS)


def serve(health: Health, host: str, port: int) -> int:
    """Answer in the background until the process ends. Returns the port."""
    probes = {"/health": health.report, "/ready": health.readiness, "/live": health.liveness}

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                status, kind, body = 200, CONTENT_TYPE_LATEST, generate_latest()
            else:
                status, report = probes[path]() if path in probes else (404, {})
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
