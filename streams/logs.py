"""Log one JSON object a line, or plain lines on a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime

from fairstars.terminal import printable_lines

_STANDARD = vars(logging.makeLogRecord({})).keys() | {"message"}


class _Formatter(logging.Formatter):
    def __init__(self, plain: bool) -> None:
        super().__init__()
        self._plain = plain

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        details = {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            details["traceback"] = self.formatException(record.exc_info)
        level, message = record.levelname.lower(), record.getMessage()
        if self._plain:
            words = [time, level, message, *(f"{k}={v}" for k, v in details.items())]
            return printable_lines(" ".join(words))
        head = {"time": time, "level": level, "logger": record.name, "message": message}
        return json.dumps(head | details, default=str)


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(plain=sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("streams").setLevel(level)
    logging.getLogger("streams.worker.transport").setLevel(logging.WARNING)
    # These log every failed attempt of an outage, which streams.retry and /health report once.
    for library in ("librdkafka", "kafka"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
