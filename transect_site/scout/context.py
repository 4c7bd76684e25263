"""What a layer's scanner can reach while a command runs it.

Scout calls a scanner with one input and nothing else, and the user made that scanner before there
was a store or a judge to give it.
"""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from transect_site.judging.estimate import Cost
from transect_site.judging.judges import Judges
from transect_site.judging.replies import Replies
from transect_site.run import Run
from transect_site.settings import JudgeSettings


@dataclass
class Bench:
    layer: str
    judging: JudgeSettings | None
    """The command's, for a scanner that names no judges of its own."""
    models: Mapping[str, Any]
    replies: Replies
    run: Callable[[str], Run | None]
    """By transcript id."""
    on_call: Callable[[], None] = lambda: None
    trial: bool = False
    """In a trial no judge is called, and what it would have cost is noted."""
    costs: list[Cost] = field(default_factory=list)
    judges: dict[object, Judges] = field(default_factory=dict)


BENCH: ContextVar[Bench | None] = ContextVar("bench", default=None)
