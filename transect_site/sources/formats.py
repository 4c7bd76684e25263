"""Every format that can be read: our own, and those that other packages add."""

from functools import cache
from importlib.metadata import entry_points

from transect_site.sources import (
    atif,
    chat_messages,
    claude_code,
    claude_stream,
    codex,
    gemini_cli,
    inspect_log,
    mini_swe_agent,
    openclaw,
    opencode,
    openhands,
    otel,
    saved_run,
    scout_db,
    swe_agent,
    swe_bench,
    tau_bench,
)
from transect_site.sources.reader import FACTS, Format, LazyReader, Reader
from transect_site.support.problems import Code, TransectError
from transect_site.support.text import clip, listing

ENTRY_POINTS = "transect_site.readers"

_LAZY = (
    LazyReader(
        name="scout",
        title="A Scout transcript database",
        records=FACTS,
        suffixes=(".parquet",),
        lister=scout_db.list_runs,
    ),
    LazyReader(
        name="atif",
        title="Harbor's trials, and any ATIF trajectory",
        records=FACTS,
        typical_keys=("schema_version", "session_id", "agent", "steps"),
        lister=atif.list_runs,
    ),
    LazyReader(
        name="inspect",
        title="Inspect's `.eval` and `.json` logs",
        records=FACTS,
        suffixes=(".eval",),
        typical_keys=("eval", "plan", "samples", "stats"),
        lister=inspect_log.list_runs,
    ),
    LazyReader(
        name="claude-code",
        title="Claude Code's sessions",
        records=("reasoning", "failures", "tokens", "times", "sub-agents", "compactions", "people"),
        typical_keys=("parentUuid", "sessionId", "isSidechain"),
        lister=claude_code.list_runs,
    ),
    LazyReader(
        name="openclaw",
        title="OpenClaw's telemetry-hal plugin",
        records=(
            *("reasoning", "failures", "tokens", "cost", "times", "sub-agents", "compactions"),
            "people",
        ),
        typical_keys=("sessionKey", "agentId"),
        lister=openclaw.list_runs,
    ),
)

# The first to recognise a file reads it.
_BUNDLED = (
    *_LAZY,
    saved_run.READER,
    claude_stream.READER,
    codex.READER,
    gemini_cli.READER,
    opencode.READER,
    openhands.READER,
    otel.READER,
    tau_bench.READER,
    swe_agent.READER,
    mini_swe_agent.READER,
    swe_bench.READER,
    chat_messages.READER,
)


@cache
def all_formats() -> dict[str, Format]:
    """The formats by name, in the order in which they are tried. Other packages' come first."""
    added = {reader.name: reader for reader in _added_readers()}
    return added | {format.name: format for format in _BUNDLED if format.name not in added}


def _added_readers() -> list[Reader]:
    readers = []
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            reader = entry.load()
        except Exception as error:  # Importing another package's code can raise anything.
            detail = f"It cannot be loaded ({clip(repr(error), 200)})."
            raise TransectError(Code.READER_BROKEN, entry.value, detail) from error
        if not isinstance(reader, Reader):
            raise TransectError(Code.READER_BROKEN, entry.value, "It is not a Reader.")
        readers.append(reader)
    return readers


def format_named(name: str) -> Format:
    formats = all_formats()
    if (found := formats.get(name.strip().lower().replace("_", "-"), formats.get(name))) is None:
        detail = f"There is no format {name!r}. The formats are {listing(formats)}."
        raise TransectError(Code.SETTING_INVALID, "format", detail)
    return found
