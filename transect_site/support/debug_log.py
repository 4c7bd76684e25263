"""The log that `--debug` shows: the causes and tracebacks behind problems, on stderr."""

import logging
from collections.abc import Callable

from transect_site.support.text import visible

_LOGGER = logging.getLogger("transect_site")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.exc_info:
            _reveal_causes(record.exc_info[1])
        # An exception may quote a log, which must not reach the terminal as escape sequences.
        return visible(super().format(record))


def _reveal_causes(error: BaseException | None) -> None:
    """`raise ... from None` hides a cause, which is just what this log is for."""
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        error.__suppress_context__ = False
        error = error.__cause__ or error.__context__


def start_debug_log() -> Callable[[], None]:
    """Show the log in this process, and return the function that stops showing it."""
    handler, level, propagate = logging.StreamHandler(), _LOGGER.level, _LOGGER.propagate
    handler.setFormatter(_Formatter("debug [%(name)s, process %(process)d] %(message)s"))
    _LOGGER.addHandler(handler)
    _LOGGER.setLevel(logging.DEBUG)
    _LOGGER.propagate = False  # Inspect and `serve` give the root logger handlers of their own.

    def stop() -> None:
        _LOGGER.removeHandler(handler)
        _LOGGER.setLevel(level)
        _LOGGER.propagate = propagate

    return stop


def is_debugging() -> bool:
    return _LOGGER.isEnabledFor(logging.DEBUG)
