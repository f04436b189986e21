"""JSON logs, redacted, rotated, and written by a thread of their own."""

import logging
import logging.handlers
import queue

import structlog
from structlog.typing import EventDict, WrappedLogger

from interlinked_harness.core.project.locations import Project
from interlinked_harness.core.secrets.redact import redact

_FILE_BYTES = 2 << 20
_OLDER_FILES = 3


def start_logging(project: Project, *, verbose: bool, to_terminal: bool) -> logging.handlers.QueueListener:
    handlers: list[logging.Handler] = [
        logging.handlers.RotatingFileHandler(
            project.log_file, maxBytes=_FILE_BYTES, backupCount=_OLDER_FILES, delay=True
        ),
    ]
    if to_terminal:
        handlers.append(logging.StreamHandler())
    logging.raiseExceptions = False  # on a full disk each record would leave a traceback
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    logger = logging.Logger("interlinked")
    logger.addHandler(logging.handlers.QueueHandler(records))
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            _redacted,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.DEBUG if verbose else logging.INFO),
        logger_factory=lambda: logger,
        cache_logger_on_first_use=True,
    )
    listener = logging.handlers.QueueListener(records, *handlers)
    listener.start()
    return listener


def _redacted(logger: WrappedLogger, method: str, fields: EventDict) -> EventDict:
    return {key: redact(value) if isinstance(value, str) else value for key, value in fields.items()}
