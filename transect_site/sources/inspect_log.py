"""Inspect's `.eval` and `.json` logs."""

import hashlib
import json
import re
import shutil
import uuid
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any
from zipfile import ZipFile, ZipInfo

import shortuuid
from inspect_ai.event import Event, ModelEvent
from inspect_ai.log import (
    EvalLog,
    EvalSample,
    EvalSampleSummary,
    read_eval_log,
    read_eval_log_sample_summaries,
    resolve_sample_events_data,
)
from inspect_ai.model import ChatMessage
from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import from_json

from transect_site.sources.base import (
    AS_LOGGED,
    Candidate,
    Extras,
    Log,
    Opener,
    Recording,
    RunLoader,
)
from transect_site.sources.jsonl import read_bytes
from transect_site.sources.scores import read_scores
from transect_site.support.limits import Limit
from transect_site.support.names import digest, run_slug
from transect_site.support.problems import Code, Problem
from transect_site.support.text import clip, count

FORMAT = "inspect"
ZIP = b"PK\x03\x04"

Sample = EvalSample | EvalSampleSummary

_PIECE = 2**20
_EVENT = TypeAdapter[Event](Annotated[Event, Field(discriminator="event")])
_MESSAGES = TypeAdapter(list[Annotated[ChatMessage, Field(discriminator="role")]])
_JSON_LOG = re.compile(rb'\A(\xef\xbb\xbf)?\s*\{.*?"eval"\s*:\s*\{', re.DOTALL)


def list_runs(path: Path, head: bytes, sha256: str) -> Log | None:
    """List the runs of the file that starts with `head`, if it is an Inspect log."""
    if head.startswith(ZIP):
        return _list_zip(path, sha256)
    if _JSON_LOG.match(head) and b'"task"' in head:
        header = _read_json(path)
        samples = [(sample, sha256) for sample in header.samples or []]
        header.samples = None
        return _log(path, sha256, header, samples, partial(_open_json, path, header))
    return None


def _read_json(path: Path) -> EvalLog:
    return read_eval_log(BytesIO(read_bytes(path).removeprefix(BOM_UTF8)), format="json")


def is_eval_archive(path: Path) -> bool:
    with ZipFile(path) as archive:
        return not {"header.json", "_journal/start.json"}.isdisjoint(archive.namelist())


def _list_zip(path: Path, sha256: str) -> Log | None:
    if not is_eval_archive(path):
        return None
    with ZipFile(path) as archive:
        members = {info.filename: info for info in archive.infolist()}
    # A member is never unpacked past the size that it states.
    Limit.RUN_BYTES.check(sum(i.file_size for n, i in members.items() if n[:8] != "samples/"))
    header = read_eval_log(path, header_only=True, format="eval")
    samples = [
        (summary, (info.CRC, info.file_size))
        for summary in read_eval_log_sample_summaries(path, format="eval")
        if (info := members.get(_member(summary.id, summary.epoch)))
    ]
    return _log(path, sha256, header, samples, partial(_open_zip, path, header))


def _member(sample_id: str | int, epoch: int) -> str:
    return f"samples/{sample_id}_epoch_{epoch}.json"


def _log(
    path: Path, sha256: str, header: EvalLog, samples: Sequence[tuple[Sample, Any]], opener: Opener
) -> Log:
    spec = header.eval
    # A retry keeps the task id, so it takes the place, and the address, of the failed attempt.
    origin = digest(spec.task_id or spec.eval_id, spec.task, spec.model)
    settings = digest(_settings(header))
    candidates = [
        Candidate(
            slug=run_slug(sample.id, sample.epoch, origin),
            origin=origin,
            family=spec.task.rpartition("/")[2] or FORMAT,
            sample_id=sample.id,
            epoch=sample.epoch,
            fingerprint=digest(settings, content),
            recency=datetime.fromisoformat(spec.created).timestamp(),
            scores=read_scores(sample.scores),
            native_id=sample.uuid or _scout_id(header, sample),
        )
        for sample, content in samples
    ]
    usage = header.stats.model_usage.values()
    total = sum(used.total_tokens for used in usage) if usage else None
    return Log(path, sha256, FORMAT, candidates, opener, total)


@contextmanager
def _open_zip(path: Path, header: EvalLog) -> Iterator[RunLoader]:
    # `read_eval_log` would hold every sample at once, and `read_eval_log_sample` takes five
    # times as long as validating the member ourselves.
    with ZipFile(path) as archive:

        def read(candidate: Candidate) -> Recording:
            member = archive.getinfo(_member(candidate.sample_id, candidate.epoch))
            Limit.RUN_BYTES.check(member.file_size)
            fields = _parsed(_unpacked(archive, member))
            _validate_in_place(fields.get("events", []))
            # Inspect would try each kind of message in turn, which takes four times as long.
            for holder in (fields, fields.get("events_data") or {}):
                messages = holder.get("messages", [])
                messages[:] = _MESSAGES.validate_python(messages, context=AS_LOGGED)
            sample = EvalSample.model_validate(fields, context=AS_LOGGED)
            return _recording(path, header, resolve_sample_events_data(sample))

        yield read


def _unpacked(archive: ZipFile, member: ZipInfo) -> bytes:
    """In one piece, Inspect's decompressor copies all that it has so far for each frame."""
    with archive.open(member) as packed, BytesIO() as data:
        shutil.copyfileobj(packed, data, _PIECE)
        return data.getvalue()


def _parsed(data: bytes) -> Any:
    try:
        return from_json(data)
    except ValueError:
        # Python's parser takes twice the memory, but allows the half emoji of a cut tool result.
        return json.loads(data)


def _validate_in_place(events: list[Any]) -> None:
    """Replace each raw event with a validated one, so that both lists are never held whole.

    Every call repeats its agent's tools, whose schemas are slow to validate, so each list of tools
    is validated only once.
    """
    known: dict[tuple[str, ...], tuple[Any, Any]] = {}
    for number, fields in enumerate(events):
        tools = fields.get("tools") or []
        names = tuple(tool["name"] for tool in tools)
        raw, validated = known.get(names, (None, None))
        if tools and tools == raw:
            fields["tools"] = validated
        events[number] = event = _EVENT.validate_python(fields, context=AS_LOGGED)
        if isinstance(event, ModelEvent):
            known[names] = tools, event.tools


@contextmanager
def _open_json(path: Path, header: EvalLog) -> Iterator[RunLoader]:
    samples = {(s.id, s.epoch): s for s in _read_json(path).samples or []}
    numbered = {(str(id), epoch) for id, epoch in samples if isinstance(id, int)}
    for twin in numbered & samples.keys():
        # Scout's recipe would give the sample "1" the id of the sample 1.
        samples[twin].uuid = samples[twin].uuid or digest(header.eval.eval_id, twin)
    yield lambda run: _recording(path, header, samples[run.sample_id, run.epoch])


def _recording(path: Path, header: EvalLog, sample: EvalSample) -> Recording:
    setup = _settings(header)
    setup["sample"] = _nonempty(sample, "description", "target", "metadata", "sandbox", "limit")
    problems = []
    if retries := sample.error_retries:
        errors, last = count(len(retries), "error"), clip(retries[-1].message, 200)
        detail = f"It was restarted after {errors}: {last}."
        problems.append(Problem.of(Code.SAMPLE_RETRIED, path.name, detail))
    invalidated = None
    if mark := sample.invalidation:
        invalidated = mark.reason or "No reason was given."
        detail = f"{mark.author} marked it as invalid: {clip(invalidated, 300).rstrip('.')}."
        problems.append(Problem.of(Code.RUN_INVALIDATED, path.name, detail))
    scores = read_scores(sample.scores)
    extras = Extras(setup, scores, sample.attachments, tuple(problems), invalidated)
    steps = header.plan.steps
    return Recording(
        transcript_id=sample.uuid or _scout_id(header, sample),
        source_type=FORMAT,
        source_id=header.eval.eval_id,
        source_uri=str(path),
        date=sample.started_at,
        task_set=header.eval.task,
        task_id=str(sample.id),
        task_repeat=sample.epoch,
        agent=header.eval.solver or (steps[-1].solver if steps else None),
        model=header.eval.model,
        total_time=sample.total_time,
        error=sample.error.message if sample.error else None,
        limit=sample.limit.type if sample.limit else None,
        extras=extras,
        messages=sample.messages,
        events=sample.events,
    )


def _scout_id(header: EvalLog, sample: Sample) -> str:
    """The id that Scout's viewer gives a sample logged before samples had a uuid."""
    seed = f"{header.eval.eval_id}_{sample.id}_{sample.epoch}".encode(errors="replace")
    return shortuuid.encode(uuid.UUID(bytes=hashlib.md5(seed, usedforsecurity=False).digest()))


def _settings(header: EvalLog) -> dict[str, Any]:
    """What the header says of every run, leaving out all that changes as samples are added."""
    spec = header.eval
    model = ("model", "model_generate_config", "model_base_url", "model_args", "model_roles")
    task = ("task", "task_version", "task_file", "task_args", "sandbox", "tags", "metadata")
    config = spec.config.model_dump(mode="json", exclude_none=True, exclude={"limit", "sample_id"})
    return {
        "agent": _nonempty(spec, "solver", "solver_args", *model)
        | _nonempty(header.plan, "steps", "config"),
        "task": _nonempty(spec, *task)
        | {"dataset": spec.dataset.name, "scorers": [s.name for s in spec.scorers or []]},
        "log": _nonempty(spec, "created", "eval_id", "packages", "revision") | {"config": config},
    }


def _nonempty(record: BaseModel, *names: str) -> dict[str, Any]:
    fields = record.model_dump(mode="json", include=set(names), exclude_none=True)
    return {name: fields[name] for name in names if fields.get(name) not in (None, "", [], {})}
