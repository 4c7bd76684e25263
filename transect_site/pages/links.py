"""Addresses of turns, from a run's folder and in Scout's viewer."""

import base64
from dataclasses import dataclass
from urllib.parse import quote

from transect_site.names import MAIN, turn_page
from transect_site.run import Run
from transect_site.store.records import Entry


@dataclass(frozen=True)
class Links:
    run: Run
    entry: Entry
    viewer: str | None = None

    def turn(self, lane: str, lane_turn: int | None) -> str:
        """A turn's permalink, or with None that of what follows the lane's last turn."""
        if lane_turn is not None:
            return f"{turn_page(lane, lane_turn)}#t{lane_turn}"
        return f"{turn_page(lane, max(len(self.run.lane_turns[lane]) - 1, 0))}#end"

    def why(self, turn: int) -> str:
        """The reasons for an orchestrator turn's label."""
        return f"{turn_page(MAIN, turn)}#why-{turn}"

    def lane(self, lane: str) -> str:
        return turn_page(lane, 0)

    def scout(self, event_id: str | None = None) -> str | None:
        """Where a running `scout view` shows this run. It reads `.eval` logs only."""
        if not self.viewer or not self.entry.source.path.endswith(".eval"):
            return None
        log = base64.urlsafe_b64encode(self.entry.source.path.encode()).decode().rstrip("=")
        event = f"&event={quote(event_id, safe='')}" if event_id else ""
        transcript = quote(self.run.transcript_id, safe="")
        return f"{self.viewer}/#/transcripts/{log}/{transcript}?tab=transcript-events{event}"


def turn_name(lane: str, lane_turn: int | None) -> str:
    turn = "after the last turn" if lane_turn is None else f"turn {lane_turn}"
    return turn if lane == MAIN else f"{lane}, {turn}"


def run_title(entry: Entry) -> str:
    return f"Sample {entry.sample_id}, epoch {entry.epoch}"
