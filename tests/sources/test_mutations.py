"""Seeded damage to a small run of each format gives a run or a named problem, never a crash."""

import json
import os
import random
from datetime import UTC, datetime
from itertools import count

import pytest

from helpers import broken_links, files_in, run_folders, told

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MUTANTS = int(os.environ.get("MUTANTS", 20))

ODD_VALUES = (
    *(None, True, 0, -1, 1.5, 2**63, 10**400, float("nan"), float("inf")),
    *("", "x", "7", "\ud83d", "\x00", "main", "agent:main:subagent:b", "agent:main:main"),
    *("0001-01-01T00:00+23:00", "9999-12-31T23:59:59Z"),
    *([], [None], ["x"], [[]], [{}], {}, {"type": {}}),
)


def iso(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()


def telemetry(start):
    """A small run with every kind of record, which begins at this many milliseconds."""
    child, clock = "agent:main:subagent:b", count(start)

    def message(role, content, **fields):
        return {"role": role, "content": content, "timestamp": next(clock), **fields}

    def reply(*blocks):
        used = {"input": 9, "output": 1, "cacheRead": 2, "cacheWrite": 3, "totalTokens": 15}
        return message(
            "assistant", list(blocks), usage=used, model="m", responseId=f"r{next(clock)}"
        )

    def record(kind, session="agent:main:main", **fields):
        return {"type": kind, "sessionKey": session, "ts": next(clock), **fields}

    spawn = {"id": "s", "name": "sessions_spawn", "arguments": {"task": "Look.", "label": "b"}}
    history = [
        message("user", "Go", idempotencyKey="k"),
        reply({"type": "thinking", "thinking": "Hm."}, {"type": "toolCall", **spawn}),
        message("toolResult", json.dumps({"childSessionKey": child}), toolCallId="s"),
        message("compactionSummary", None, summary="So far.", tokensBefore=900),
        message("user", [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]),
        reply({"type": "text", "text": "Done."}),
    ]
    return [
        record("message.in", content="Go", seq=1),
        record("system.prompt", text="Be brief."),
        record("agent.start", child, prompt="Look.", promptLength=5),
        record("tool.start", child, toolName="read", params={"path": "a"}),
        record("tool.end", child, toolName="read", success=False, error="Gone."),
        record("agent.end", child, newMessages=[reply()], newMessagesTruncated=0),
        record("agent.end", messages=history[:3], markdown=[{"filename": "a.md", "content": "A"}]),
        record("agent.end", messages=history),
    ]


def session(start):
    clock = count(start)

    def line(kind, **fields):
        now = next(clock)
        return {"type": kind, "uuid": str(now), "sessionId": "s", "timestamp": iso(now), **fields}

    def user(content, **fields):
        return line("user", message={"content": content}, **fields)

    def reply(*blocks, **fields):
        used = {"input_tokens": 9, "output_tokens": 1, "cache_read_input_tokens": 2}
        message = {"id": str(next(clock)), "model": "m", "content": list(blocks), "usage": used}
        return line("assistant", message=message, **fields)

    def use(call, name, **arguments):
        return {"type": "tool_use", "id": call, "name": name, "input": arguments}

    def result(call, text, failed, **details):
        block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed}
        return user([block], toolUseResult=details)

    aside = {"isSidechain": True, "agentId": "x"}
    return [
        user("Go", version="2.1.0"),
        reply(use("a", "Task", prompt="Look.", description="look"), use("b", "Bash", command="ls")),
        user("Look.", **aside),
        reply({"type": "thinking", "thinking": "Hm."}, **aside),
        result("a", "Seen.", False, agentId="x", status="completed"),
        result("b", "The user doesn't want to proceed with this tool use.", True),
        line("queue-operation", operation="enqueue", content="More"),
        line("queue-operation", operation="remove"),
        line("system", subtype="compact_boundary", compactMetadata={"preTokens": 900}),
        user("So far.", isCompactSummary=True),
        reply({"type": "text", "text": "Done."}),
    ]


def trajectory(start):
    clock = count(start)

    def step(source, message, **fields):
        return {"source": source, "message": message, "timestamp": iso(next(clock)), **fields}

    used = {"prompt_tokens": 9, "completion_tokens": 1, "cached_tokens": 2}
    call = {"tool_call_id": "a", "function_name": "run", "arguments": {"prompt": "Look."}}
    result = {"source_call_id": "a", "subagent_trajectory_ref": [{"trajectory_id": "x"}]}
    whole = {
        "schema_version": "ATIF-v1.7",
        "session_id": "s",
        "agent": {"name": "coder", "model_name": "m", "extra": {"seed": 1}},
        "steps": [
            step("user", [{"type": "text", "text": "Go"}]),
            step("agent", "", tool_calls=[call], observation={"results": [result]}, metrics=used),
            step("user", "More"),
            step("system", "Cut.", extra={"context_management": {"type": "compaction"}}),
            step("agent", "Done.", reasoning_content="Hm.", metrics=used),
        ],
        "subagent_trajectories": [{"trajectory_id": "x", "steps": [step("agent", "Seen.")]}],
        "final_metrics": {"total_prompt_tokens": 18, "total_completion_tokens": 2},
    }
    return [whole]


def slots(value):
    """Every container and key in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def mutant(make, seed):
    chance = random.Random(seed)
    # A run is known by its first records, so each mutant has a time of its own.
    records = json.loads(json.dumps(make(1_772_000_000_000 + 1000 * seed)))
    for _ in range(chance.randint(1, 3)):
        container, key = chance.choice(list(slots(records)) or [([None], 0)])
        if chance.random() < 0.25:
            del container[key]
        else:
            container[key] = json.loads(json.dumps(chance.choice(ODD_VALUES)))
    text = "".join(f"{json.dumps(record)}\n" for record in records)
    start, end = sorted(chance.choices(range(len(text) + 1), k=2))
    return chance.choices([text, text[:end], text[:start] + text[end:]], [8, 1, 1])[0]


def test_a_mutant_gives_a_run_or_a_named_problem(logs, read_logs, project):
    files = {
        f"{make.__name__}-{seed}.json": mutant(make, seed)
        for make in (telemetry, session, trajectory)
        for seed in range(MUTANTS)
    }
    for name, text in files.items():
        (logs / name).write_text(text)
    results = read_logs(epochs="all", build=True)
    reported = set(results.transcript_info.source_file)
    assert files.keys() <= reported | {place for _, place in told(results)}
    assert results.transcript_info.format.value_counts().ge(MUTANTS / 4).sum() == 3
    assert len(run_folders(project)) == len(reported)
    assert broken_links(project / "site") == []
    for path in files_in(project / "site", "**/*.json"):
        json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)
