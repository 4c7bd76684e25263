"""A run's turns as the site shows them. Transcript pages and findings' embeds draw from this."""

from collections.abc import Collection

from markupsafe import Markup

from transect_site.measures.tool_calls import tools_at
from transect_site.pages.transcript.abridge import abridged
from transect_site.pages.transcript.arguments import readable
from transect_site.pages.transcript.highlighting import highlighted
from transect_site.pages.transcript.outcomes import CallOutcome, outcome_of
from transect_site.pages.transcript.prose import rendered
from transect_site.run import Call, Lane, LooseTool, Run, ToolUse
from transect_site.settings import Transcripts


class ShownTranscript:
    readable = staticmethod(readable)
    highlighted = staticmethod(highlighted)

    def __init__(self, whole: Run, level: Transcripts) -> None:
        self.run = abridged(whole, level)
        places: list[Call | LooseTool] = [*whole.calls, *whole.loose_tools]
        self._whole_tools = {place.order: tools_at(place) for place in places}
        self._outcomes: dict[int, list[CallOutcome]] = {}

    def outcomes(self, place: Call | LooseTool) -> list[CallOutcome]:
        """One for each of its tool calls. The outline and the page both ask, so they are kept."""
        if place.order not in self._outcomes:
            pairs = zip(self._whole_tools[place.order], tools_at(place), strict=True)
            self._outcomes[place.order] = [outcome_of(whole, shown) for whole, shown in pairs]
        return self._outcomes[place.order]

    @staticmethod
    def prose(text: str, tools: Collection[ToolUse] = ()) -> Markup | None:
        """Rendered Markdown, if it has any. `tools` are the calls that are shown under it."""
        commands = (tool.command or tool.arguments.get("command") for tool in tools)
        return rendered(text, {command.strip() for command in commands if isinstance(command, str)})

    def turn_after(self, lane: Lane) -> int | None:
        """The parent's first turn after a sub-agent ended, or None if it took no more."""
        if lane.parent is None:
            return None
        turns, start = self.run.lane_turns[lane.parent], lane.parent_turn
        ended = -1 if lane.end_model_turn is None else lane.end_model_turn
        for number in range(0 if start is None else start + 1, len(turns)):
            # Another session of the parent, such as a scheduled one, does not get the result.
            in_session = start is None or turns[number].session == turns[start].session
            if in_session and (turns[number].model_turn or 0) > ended:
                return number
        return None
