"""What a layer's scanner can reach while a command runs it.

Scout calls a scanner with one input and nothing else, and the user made that scanner before there
was a store or a judge to give it.
"""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from transect_site.judging.judges import JudgePool
from transect_site.run import Run
from transect_site.settings import JudgeSettings
from transect_site.sources.base import Recording


@dataclass(frozen=True)
class ScannerContext:
    layer: str
    run: Run
    recording: Recording | None
    judging: JudgeSettings | None
    """The command's, for a scanner that names no judges of its own."""
    pool: JudgePool
    generation: int
    inputs: list[Any] | None = None
    """If a list, `cohort_llm_scanner` only adds its input to it, to be asked about later."""


SCANNER_CONTEXT: ContextVar[ScannerContext | None] = ContextVar("scanner_context", default=None)
