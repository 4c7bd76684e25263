"""OpenHands: an evaluation's `output.jsonl`, a saved trajectory, or a conversation's folder.

Each holds events of one of two kinds: the `actions` and observations of versions before 1.0, or
those of the `sdk`.
"""

from collections.abc import Iterable

from transect_site.run import Run
from transect_site.sources.log_file import LogFile
from transect_site.sources.openhands import conversations, evaluation
from transect_site.sources.openhands.recording import FORMAT
from transect_site.sources.reader import FACTS, Reader


def _recognizes(file: LogFile) -> bool:
    return evaluation.is_output(file) or conversations.is_conversation(file)


def _read(file: LogFile) -> Iterable[Run]:
    if file.has_keys("instance_id"):
        return evaluation.read_output(file)
    return conversations.read_conversation(file)


READER = Reader(
    name=FORMAT,
    title="OpenHands' evaluation outputs, trajectories and conversation folders",
    records=FACTS,
    typical_keys=("instance_id", "history", "test_result", "source", "tool_call_metadata"),
    recognizes=_recognizes,
    read=_read,
)
