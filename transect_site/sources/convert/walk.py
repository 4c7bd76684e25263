"""One pass over a transcript's events, recording what each lane was told, said and did."""

from inspect_ai.event import CompactionEvent, Event, ModelEvent, ToolEvent

from transect_site.run import Compaction, Intervention
from transect_site.sources.base import Recording
from transect_site.sources.convert.calls import Calls
from transect_site.sources.convert.content import ContentReader
from transect_site.sources.convert.conversation import Conversation
from transect_site.sources.convert.layout import Layout
from transect_site.sources.convert.ledger import Ledger
from transect_site.sources.convert.messages import Messages
from transect_site.sources.convert.people import STOPPED, People
from transect_site.sources.convert.scopes import Scope, Tree
from transect_site.sources.convert.state import LaneState, Position
from transect_site.support.names import MAIN


class Walk:
    def __init__(self, transcript: Recording, read: ContentReader) -> None:
        self.read = read
        self.layout = Layout(Tree(transcript.events))
        self.ledger = Ledger()
        self.calls = Calls(self.ledger, read)
        self._messages = Messages(self.ledger, read, transcript)
        self.lanes = {MAIN: LaneState(MAIN, MAIN, Conversation(read))}
        for sub in self.layout.subagents:
            parent = self.lanes.get(sub.parent or "")
            conversation = Conversation(read, parent.conversation if parent else None)
            self.lanes[sub.lane] = LaneState(sub.lane, sub.lane, conversation)
        self._people = People(read, transcript.events)
        self._stopped = False

        events = self.layout.tree.events
        for number, (event, scope) in enumerate(events):
            self._event(
                Position(number, event, self.lanes[self.layout.lane_of(scope)]), event, scope
            )
        end = Position(len(events), None, self.lanes[MAIN])
        self.calls.add_results(end, transcript.messages)
        self._messages.add_ending(end)
        if transcript.limit == "operator" and not self._stopped:
            self.ledger.add(Intervention, end, channel="stop", content=STOPPED)

    def _event(self, at: Position, event: Event, scope: Scope) -> None:
        if session := (event.metadata or {}).get("session"):
            at.lane.session = self.read.text(str(session))
        if isinstance(event, ModelEvent):
            self._model(at, event, scope)
        elif isinstance(event, ToolEvent):
            self.calls.add_tool(at, event)
        elif isinstance(event, CompactionEvent):
            self._compaction(at, event)
        else:
            for channel, content in self._people.interventions_in(event):
                self.ledger.add(Intervention, at, channel=channel, content=content)
                at.lane.typed += content if channel == "input_event" else ""
                self._stopped |= channel == "stop"

    def _model(self, at: Position, event: ModelEvent, scope: Scope) -> None:
        purpose = self.layout.purposes[at.number]
        if purpose == "agent":
            handed_over = self._take_over(at.lane, event, self.layout.agent_of(scope))
            told = self._messages.add_turn_input(at, event, handed_over)
            self.calls.add_results(at, told)
        elif purpose == "compaction" and (told := event.input[:-1]):
            # A message that arrives just before a compaction is seen by the summariser alone.
            self._messages.add_input(at, told)
            self.calls.add_results(at, told)
        if not event.pending:
            self.calls.add_call(at, event, purpose)

    def _take_over(self, lane: LaneState, event: ModelEvent, agent: Scope) -> bool:
        """Whether another agent spoke last. One that lacks the conversation starts a session."""
        handed_over = lane.agent not in (None, agent)
        if handed_over and agent in lane.sessions:
            lane.session = lane.sessions[agent]
        elif handed_over and not any(message.role == "assistant" for message in event.input):
            lane.session = f"{MAIN}:{len(self.ledger.turns[MAIN])}"
        lane.agent, lane.sessions[agent] = agent, lane.session
        return handed_over

    def _compaction(self, at: Position, event: CompactionEvent) -> None:
        details = event.metadata or {}
        if details.get("error"):
            return  # Inspect also logs an attempt that failed and left the context as it was.
        self.ledger.add(
            Compaction,
            at,
            method=event.type,
            tokens_before=event.tokens_before,
            tokens_after=event.tokens_after,
            prompt=at.lane.compaction_prompt,
            memory_warning=at.lane.memory_warning,
            summary=self.read.optional(details.get("summary")),
        )
        at.lane.compaction_prompt = at.lane.memory_warning = None
