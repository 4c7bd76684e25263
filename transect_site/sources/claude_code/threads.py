"""Sorting a run's lines into one thread for each agent."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from transect_site.sources.claude_code.files import agent_of, meta_file
from transect_site.sources.claude_code.lines import Line, read_lines
from transect_site.sources.claude_code.repeats import without_repeated_lines
from transect_site.sources.claude_code.responses import Response, group_responses
from transect_site.sources.jsonl import Record, get, read_json
from transect_site.support.names import MAIN
from transect_site.support.problems import Problem


@dataclass(eq=False)
class Thread:
    id: str
    lines: list[Line] = field(default_factory=list)
    meta: Record = field(default_factory=dict)
    """What a sub-agent's `meta.json` says."""

    @cached_property
    def responses(self) -> list[Response]:
        return group_responses(self.lines)

    @property
    def began(self) -> float:
        return next((line.time.timestamp() for line in self.lines if line.time), 0)

    @property
    def prompt(self) -> str:
        return next((ln.text for ln in self.lines if ln.kind == "user" and ln.text), "")

    @property
    def purpose(self) -> Literal["agent", "compaction", "utility"]:
        """What it is for. Claude Code logs some housekeeping as if it were a sub-agent's work."""
        if self.id.startswith("acompact-"):
            return "compaction"
        is_utility = self.id.startswith("aprompt_suggestion-") or self.prompt == "Warmup"
        return "utility" if is_utility and self.id != MAIN else "agent"


def read_threads(path: Path, parts: Sequence[Path], problems: list[Problem]) -> list[Thread]:
    """The orchestrator's thread, then the others in the order in which they began."""
    threads = _split(read_lines(path, problems))
    for part in parts:
        if agent := agent_of(part):
            thread = threads.setdefault(agent, Thread(agent))
            thread.lines += read_lines(part, problems)
            thread.meta = _read_meta(meta_file(part)) if meta_file(part) in parts else {}
    for thread in threads.values():
        thread.lines = without_repeated_lines(thread.lines)
    main, *others = threads.values()
    if others and not any(line.kind in ("user", "assistant") for line in main.lines):
        main = others.pop(0)  # A sub-agent whose parent is not in sight leads a run of its own.
        main.id = MAIN
    return [main, *sorted((t for t in others if t.lines), key=lambda thread: thread.began)]


def _split(lines: Iterable[Line]) -> dict[str, Thread]:
    """Assign each line to a thread by its chain of parents, since old sub-agents have no id."""
    threads = {MAIN: Thread(MAIN)}
    owners: dict[str, str] = {}
    latest = ""
    for line in lines:
        record, owner = line.record, MAIN
        if record.get("isSidechain") is True:
            parent = line.parent or get(record, "logicalParentUuid", str)
            # Where the line before was lost, the chain most likely goes on.
            chain = owners.get(parent, latest) if parent else owners.get(line.uuid, "")
            owner = latest = get(record, "agentId", str) or (chain != MAIN and chain) or line.uuid
        owners[line.uuid] = owner
        threads.setdefault(owner, Thread(owner)).lines.append(line)
    return threads


def _read_meta(path: Path) -> Record:
    try:
        meta = read_json(path)
    except ValueError:
        return {}  # The logs themselves nearly always say as much.
    return meta if isinstance(meta, dict) else {}
