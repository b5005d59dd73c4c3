"""The server's log: a JSON object a line, or plain lines for a person at a terminal."""

import json
import logging
import sys
from dataclasses import dataclass
from typing import Literal

from holdall import actors
from holdall.units import utc

Level = Literal["debug", "info", "warning", "error"]
Format = Literal["auto", "json", "text"]

_STANDARD = {*logging.makeLogRecord({}).__dict__, "message", "asctime"}


@dataclass(frozen=True)
class LogOptions:
    level: Level = "info"
    format: Format = "auto"

    def apply(self) -> None:
        """Other libraries are heard only from warnings up: some log whole URLs and headers."""
        as_text = self.format == "text" or (self.format == "auto" and sys.stderr.isatty())
        handler = logging.StreamHandler()
        handler.setFormatter(TextFormatter() if as_text else JsonFormatter())
        logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
        logging.getLogger("holdall").setLevel(self.level.upper())


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": utc(record.created).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        if current := _request_id(record):
            line["request_id"] = current
        line |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            line["error"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        message = record.message if record.message.isprintable() else repr(record.message)
        tag = f" [{current}]" if (current := _request_id(record)) else ""
        return f"{utc(record.created):%H:%M:%S} {record.levelname.lower():7} {message}{tag}"


def _request_id(record: logging.LogRecord) -> str:
    """A line that the committer writes for a request names it. Any other is in its context."""
    sender = actors.current.get()
    return getattr(record, "request_id", "") or (sender.actor.request_id if sender else "")
