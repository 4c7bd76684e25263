"""What several signals and measures need to know of a run, each worked out once."""

from dataclasses import dataclass
from functools import cached_property

from transect_site.measures.checks import Check, checks
from transect_site.measures.files import FileEdit, file_histories
from transect_site.measures.files.history import RunFiles
from transect_site.measures.tool_calls import placed_tools, tool_calls
from transect_site.run import Placed, Run, ToolUse
from transect_site.spec.signals import DEFAULT_SIGNALS, SignalSettings
from transect_site.support.grouping import grouped
from transect_site.tables.tool_calls import ToolCall


@dataclass(frozen=True, eq=False, slots=True)
class PlacedCall:
    """A tool call, with where it was made and what it changed."""

    at: Placed
    tool: ToolUse
    number: int
    """Its place among all the run's tool calls, as in `Check.call`."""
    row: ToolCall
    """Its row of `tool_calls`, which says whether it `failed` and gives its `exit_code`."""
    edits: list[FileEdit]


@dataclass(frozen=True)
class RunFacts:
    run: Run
    settings: SignalSettings = DEFAULT_SIGNALS

    @cached_property
    def tool_rows(self) -> tuple[ToolCall, ...]:
        return tuple(tool_calls(self.run))

    @cached_property
    def files(self) -> RunFiles:
        return file_histories(self.run)

    @cached_property
    def edits(self) -> list[FileEdit]:
        return self.files.edits

    @cached_property
    def checks(self) -> list[Check]:
        return checks(self.run)

    @cached_property
    def calls(self) -> list[PlacedCall]:
        """Every lane's tool calls, in the log's order."""
        edits = grouped((id(edit.tool), edit) for edit in self.edits)
        placed = zip(placed_tools(self.run), self.tool_rows, strict=True)
        return [
            PlacedCall(at, tool, number, row, edits.get(id(tool), []))
            for number, ((at, tool), row) in enumerate(placed)
        ]

    @cached_property
    def lane_calls(self) -> dict[str, list[PlacedCall]]:
        """The same by lane. A lane with no call is left out."""
        return grouped((call.at.lane, call) for call in self.calls)
