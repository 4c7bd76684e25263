"""Having Scout run the scanners over stored `Run`s, and taking each run's results from it."""

import contextlib
import json
import signal
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from dotenv import find_dotenv, load_dotenv
from inspect_scout import (
    HEAVY_COLUMNS,
    ScanJob,
    Scanner,
    ScanTranscripts,
    Status,
    Transcript,
    TranscriptContent,
    TranscriptInfo,
    Transcripts,
    TranscriptsReader,
    scan,
    scan_results_arrow,
)

from transect_site.run import Run, Usage
from transect_site.scout.transcripts import RunTranscript
from transect_site.store.records import Scan, ScannerRecord
from transect_site.tables.run_tables import Tables

_PACKAGES = ("transect-site", "inspect-ai", "inspect-scout")

Read = Callable[[str, TranscriptContent], Transcript]


@dataclass(frozen=True)
class Scanned:
    """What one scan made of one run."""

    transcript_id: str
    scan: Scan
    scanners: tuple[ScannerRecord, ...]
    tables: Tables


class _Reader(TranscriptsReader):
    def __init__(self, infos: Sequence[TranscriptInfo], read: Read) -> None:
        self._infos, self._read = infos, read

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        return None

    async def index(self) -> AsyncIterator[TranscriptInfo]:
        for info in self._infos:
            yield info

    async def read(self, transcript: TranscriptInfo, content: TranscriptContent) -> Transcript:
        return self._read(transcript.transcript_id, content)

    async def snapshot(self) -> ScanTranscripts:
        locations = {info.transcript_id: info.source_uri for info in self._infos}
        return ScanTranscripts(type="eval_log", transcript_ids=locations)


class _Runs(Transcripts):
    def __init__(self, reader: _Reader, on_start: Callable[[], None]) -> None:
        super().__init__()
        self._reader, self._on_start = reader, on_start

    def reader(self, snapshot: ScanTranscripts | None = None) -> TranscriptsReader:
        self._on_start()
        return self._reader

    @staticmethod
    def from_snapshot(snapshot: ScanTranscripts) -> Transcripts:
        raise NotImplementedError("A scan is never resumed: analysing again reuses finished work.")


def info_of(run: Run, source: str) -> TranscriptInfo:
    facts = RunTranscript.of(run).model_dump(include=set(TranscriptInfo.model_fields))
    return TranscriptInfo.model_validate(facts | {"source_uri": source})


def run_scan(
    scanners: Mapping[str, Scanner[Any]],
    infos: Sequence[TranscriptInfo],
    read: Read,
    folder: Path,
    at_once: int,
    model: Any = None,
    name: str = "transect",
) -> Status:
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.resolve()
    load_dotenv(find_dotenv(usecwd=True))
    with contextlib.ExitStack() as elsewhere, _interruptible():
        # Scout would add the scanners, filters and model of a scout.yaml in the current folder.
        # It has looked by the time that it asks for transcripts, and then we go back, since users'
        # scanners may have relative paths.
        elsewhere.enter_context(contextlib.chdir(folder))
        return scan(
            ScanJob(scanners=dict(scanners), name=name),
            _Runs(_Reader(infos, read), on_start=elsewhere.close),
            scans=str(folder),
            model=model or "none/none",
            max_transcripts=at_once,
            max_processes=1,
            display="none",
        )


def scan_runs(
    scanners: Mapping[str, Scanner[Any]],
    infos: Sequence[TranscriptInfo],
    load: Callable[[str], Run],
    folder: Path,
    at_once: int,
    job: str = "transect",
) -> Iterator[Scanned]:
    """Scan the runs that `load` gives by transcript id, holding about `at_once` in memory."""
    status = run_scan(
        scanners, infos, lambda key, _: RunTranscript.of(load(key)), folder, at_once, name=job
    )
    wanted = ("value", "scan_error", "scan_model_usage")
    rows = {
        n: {row["transcript_id"]: row for row in result_rows(status, n, wanted)} for n in scanners
    }
    completed = Counter(n for n in rows for row in rows[n].values() if row["scan_error"] is None)
    record = Scan(
        id=status.spec.scan_id,
        folder=Path(status.location).name,
        time=status.spec.timestamp,
        runs=len(infos),
        completed={name: completed[name] for name in scanners},
        versions={package: version(package) for package in _PACKAGES},
    )
    for info in infos:
        results = {name: rows[name].pop(info.transcript_id, None) for name in scanners}
        values = (row["value"] for row in results.values() if row and row["scan_error"] is None)
        yield Scanned(
            info.transcript_id,
            record,
            tuple(_record(name, row) for name, row in results.items()),
            Tables.joined(map(Tables.model_validate_json, values)),
        )


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Make Ctrl-C end the command. Scout takes it for the end of the scan, and returns."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if pressed.is_set():
            raise KeyboardInterrupt


def result_rows(status: Status, scanner: str, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    results = scan_results_arrow(status.location)
    if scanner in results.scanners:
        for batch in results.reader(scanner, exclude_columns=HEAVY_COLUMNS):
            yield from batch.select(["transcript_id", *columns]).to_pylist()


def _record(name: str, row: dict[str, Any] | None) -> ScannerRecord:
    if row is None:
        return ScannerRecord(name=name, error="The scan stopped before it reached this run.")
    usage = {
        model: Usage(**{field: used.get(field) for field in Usage.model_fields})
        for model, used in json.loads(row["scan_model_usage"] or "{}").items()
    }
    return ScannerRecord(name=name, error=row["scan_error"], usage=usage)
