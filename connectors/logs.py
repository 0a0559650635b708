"""Logs, on standard error. No log line holds a transcript's text."""

import json
import logging
from datetime import UTC, datetime

from connectors.terminal.text import inert


class _Plain(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return level + inert(record.message)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        return json.dumps(line)


def set_up(form: str = "text") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if form == "json" else _Plain())
    logging.basicConfig(handlers=[handler], force=True)
    for package in ("connectors", "models", "streamer"):
        logging.getLogger(package).setLevel(logging.INFO)
    # It logs each retry as an error. What matters reaches us as an exception.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL + 1)
