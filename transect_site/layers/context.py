"""What a layer's functions are given about the run in hand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from transect_site.run import Run
from transect_site.spec import Spec


@dataclass
class Context:
    """One run, as a layer sees it. Nothing in it is redacted yet."""

    run: Run
    spec: Spec
    folder: Path
    """The layer's own folder in the store, for answers worth keeping. It may not exist yet."""
    _frames: Callable[[], Mapping[str, pd.DataFrame]]
    results: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each result of the layer's scanner."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The layer's own tables, once `frame` has made them. The first is its main one."""
    warnings: list[str] = field(default_factory=list)
    """Add a sentence to have it shown in the terminal and in the layer's section."""
    fresh: bool = False
    """Whether the command asks for everything anew, instead of what `folder` has kept."""

    @cached_property
    def frames(self) -> Mapping[str, pd.DataFrame]:
        """This run's built-in tables, by name. A layer that reads them depends on the judging."""
        return self._frames()

    @property
    def read_frames(self) -> bool:
        return "frames" in vars(self)

    @property
    def frame(self) -> pd.DataFrame:
        """The layer's main table."""
        return next(iter(self.tables.values()), self.results)

    @property
    def transcript_id(self) -> str:
        return self.run.transcript_id
