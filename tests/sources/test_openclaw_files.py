"""Telemetry as it is saved, rotated, copied and damaged."""

import gzip
import json
import subprocess
import sys

import pytest

from transect_site import TransectError, load, transect

from helpers import REPOSITORY, rows, told

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

T0 = 1_772_000_000_000


def exchanges(number):
    """What the plugin writes for each of several prompts, of one turn and 10 tokens each."""
    history, written = [], []
    for n in range(number):
        at, call = T0 + 1000 * n, {"name": "exec", "arguments": {"n": n}}
        history += [
            {"role": "user", "content": f"Step {n}, café", "timestamp": at},
            {
                "role": "assistant",
                "content": [{"type": "toolCall", "id": f"c{n}", **call}],
                "usage": {"input": 9, "output": 1, "totalTokens": 10},
                "timestamp": at + 1,
            },
        ]
        records = [
            {"type": "message.in", "content": f"Step {n}, café"},
            {"type": "tool.start", "toolName": "exec", "params": {"n": n}},
            {"type": "agent.end", "messages": list(history)},
        ]
        written.append([{**r, "seq": 3 * n + i + 1, "ts": at + i} for i, r in enumerate(records)])
    return written


def jsonl(*groups, **style):
    lines = (json.dumps(r, ensure_ascii=False, **style) for group in groups for r in group)
    return "".join(f"{line}\n" for line in lines).encode()


def save(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


def counts(results):
    return rows(results.transcript_info, "turns", "turn_total", "tool_calls", "interventions")


def whole(number):
    """The `counts` of one run of so many exchanges, whose first prompt is its task."""
    return [(number, 10 * number, number, number - 1)]


FIRST, SECOND, THIRD = map(jsonl, exchanges(3))


@pytest.mark.parametrize(
    "files",
    [
        {"t.jsonl.gz": FIRST + SECOND + THIRD},
        {"t.jsonl": b"\xef\xbb\xbf" + (FIRST + SECOND + THIRD).replace(b"\n", b" \r\n\r\n")},
        {"t.jsonl": (FIRST + SECOND + THIRD).rstrip()},
        {"t.jsonl.2.gz": FIRST, "t.jsonl.1.gz": SECOND, "t.jsonl": THIRD},
        {"t.jsonl.10": FIRST, "t.jsonl.9": SECOND, "t.jsonl.8": THIRD},
        {"t.jsonl.2.gz": FIRST, "t.jsonl.1.gz": SECOND, "t.jsonl.1": SECOND, "t.jsonl": THIRD},
    ],
    ids=["gzipped", "from Windows", "no last newline", "rotated", "just rotated", "half packed"],
)
def test_however_a_run_is_saved_it_has_the_same_counts_and_address(logs, read_logs, files):
    save(logs, files)
    results = read_logs()
    assert (counts(results), told(results)) == (whole(3), [])
    assert rows(results.transcript_info, "run") == ["20260225-061320-e1-b4bb4cb0"]


@pytest.mark.parametrize("copy", ["t.jsonl.gz", "t.jsonl.1"])
def test_a_gzipped_copy_or_a_second_download_counts_once(logs, read_logs, copy):
    save(logs, dict.fromkeys(["t.jsonl", copy], FIRST + SECOND))
    results = read_logs()
    assert (counts(results), told(results)) == (whole(2), [("run-repeated", copy)])


def test_a_run_keeps_its_place_as_it_is_rotated(logs, read_logs, project):
    save(logs, {"t.jsonl": FIRST + SECOND})
    read_logs()
    save(logs, {"t.jsonl.1.gz": FIRST + SECOND, "t.jsonl": THIRD})
    results = transect(logs / "t.jsonl", project=project, build=False)
    assert counts(results) == whole(3)
    assert json.loads(results.transcript_info.setup[0])["log"] == {
        "files": ["t.jsonl.1.gz", "t.jsonl"]
    }
    transect(logs / "t.jsonl.1.gz", project=project, build=False)
    assert counts(load(project)) == whole(3)


@pytest.mark.parametrize(
    ("files", "detail"),
    [
        ({"t.jsonl.1.gz": SECOND, "t.jsonl": THIRD}, "It begins at record 4"),
        ({"t.jsonl.2.gz": FIRST, "t.jsonl": THIRD}, "between this and t.jsonl.2.gz is missing"),
    ],
)
def test_a_lost_piece_marks_the_run_incomplete(logs, read_logs, files, detail):
    save(logs, files)
    results = read_logs()
    (problem,) = results.problems
    assert (problem.code, detail in problem.detail) == ("log-incomplete", True)
    assert rows(results.transcript_info, "turn_total") == [30]


def test_a_damaged_piece_is_named_and_the_others_are_one_run(logs, read_logs):
    save(logs, {"t.jsonl.2.gz": FIRST, "t.jsonl": THIRD})
    (logs / "t.jsonl.1.gz").write_bytes(gzip.compress(SECOND)[:10] + b"\xff" * 50)
    results = read_logs()
    assert set(told(results)) == {("log-damaged", "t.jsonl.1.gz"), ("log-incomplete", "t.jsonl")}
    assert rows(results.transcript_info, "turn_total") == [30]


def test_a_gzip_file_cut_short_keeps_its_whole_lines_and_yields_to_a_whole_copy(logs, read_logs):
    stored = gzip.compress(FIRST + SECOND + THIRD, compresslevel=0)
    (logs / "a.jsonl.gz").write_bytes(stored[: len(FIRST + SECOND) + 40])
    results = read_logs()
    assert (counts(results), told(results)) == (whole(2), [("log-incomplete", "a.jsonl.gz")])
    save(logs, {"b.jsonl.gz": FIRST + SECOND + THIRD})
    assert counts(read_logs()) == whole(3)


def test_the_limit_on_a_runs_size_is_on_all_its_pieces(logs, project, monkeypatch):
    save(logs, {"t.jsonl.1.gz": FIRST, "t.jsonl": SECOND})
    monkeypatch.setenv("TRANSECT_MAX_RUN_BYTES", str(len(FIRST + SECOND) - 1))
    with pytest.raises(TransectError, match="TRANSECT_MAX_RUN_BYTES"):
        transect(logs / "t.jsonl", project=project, build=False)


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_long_first_record_is_recognised_wherever_its_type_is(logs, read_logs, sort_keys):
    start = {"type": "agent.start", "prompt": "word " * 30_000}
    save(logs, {"t.jsonl": jsonl([start], sort_keys=sort_keys) + FIRST})
    assert counts(read_logs()) == whole(1)


def test_a_file_that_only_quotes_telemetry_is_none(logs, read_logs):
    save(logs, {"t.jsonl": FIRST, "other.jsonl": jsonl([{"found": {"type": "agent.end"}}])})
    assert told(read_logs()) == [("log-unknown", "other.jsonl")]


def test_a_json_array_is_refused_with_the_form_that_is_needed(logs, read_logs):
    save(logs, {"t.json": json.dumps(exchanges(1)[0], indent=2).encode()})
    with pytest.raises(TransectError, match="JSONL has one on each line"):
        read_logs()


def test_telemetry_without_any_time_keeps_its_order(logs, read_logs):
    def untimed(record):
        return {k: v for k, v in record.items() if k not in ("ts", "seq", "timestamp")}

    lines = (FIRST + SECOND + THIRD).splitlines()
    save(logs, {"t.jsonl": jsonl(json.loads(line, object_hook=untimed) for line in lines)})
    results = read_logs()
    assert counts(results) == whole(3)
    assert rows(results.interventions, "turn", "time") == [(1, None), (2, None)]


def test_what_only_repeats_a_turn_or_comes_from_the_harness_adds_nothing(logs, read_logs):
    (records,) = exchanges(1)
    records[-1]["messages"].append({"role": "custom", "content": "A reminder."})
    echoes = [
        {"type": "llm.usage", "inputTokens": 9, "outputTokens": 1},
        {"type": "message.sending", "content": "Done."},
        {"type": "message.out", "content": "Done."},
    ]
    save(logs, {"t.jsonl": jsonl(records, echoes)})
    results = read_logs()
    assert (counts(results), told(results)) == (whole(1), [])


def test_a_message_of_an_unknown_role_is_not_dropped_in_silence(logs, read_logs):
    save(logs, {"t.jsonl": FIRST.replace(b'"assistant"', b'"model"')})
    assert [problem.detail for problem in read_logs().problems] == [
        "Messages of an unknown role were left out: model."
    ]


@pytest.mark.parametrize("written", ["-9", "9.5", "true", "NaN", str(2**63)])
def test_an_impossible_count_of_tokens_is_named(logs, read_logs, written):
    save(logs, {"t.jsonl": FIRST.replace(b'"input": 9', f'"input": {written}'.encode())})
    with pytest.raises(TransectError, match="`input` is no count of tokens"):
        read_logs()


def test_every_kind_of_the_orchestrators_sessions_is_main(logs, read_logs):
    kinds = ["main", "telegram", "dashboard", "cron", "explicit"]
    snapshots = [
        {
            "type": "agent.end",
            "sessionKey": f"agent:ada:{kind}:1",
            "messages": [{"role": "assistant", "content": kind}],
        }
        for kind in kinds
    ]
    save(logs, {"t.jsonl": jsonl(snapshots)})
    assert rows(read_logs().token_timeline, "lane") == ["main"] * len(kinds)


def test_a_lone_surrogate_in_a_session_key_can_be_stored(logs, read_logs):
    key = b'"sessionKey": "agent:main:subagent:\\ud83d", "messages"'
    save(logs, {"t.jsonl": FIRST.replace(b'"messages"', key)})
    assert rows(read_logs().subagents, "agent_span_id") == ["agent:main:subagent:\ufffd"]


def test_no_turn_keeps_its_own_copy_of_the_history(logs, read_logs):
    save(logs, {"t.jsonl": jsonl(*exchanges(40))})
    results = read_logs()
    run = results.run(results.transcript_info.run[0])
    assert counts(results) == whole(40)
    assert run.model_dump_json().count("Step 1, café") == 1


def test_a_lone_surrogate_in_every_later_snapshot_changes_no_count(logs, read_logs):
    save(logs, {"t.jsonl": (FIRST + SECOND + THIRD).replace(b"Step 1,", b"Step 1\\ud83d,")})
    results = read_logs()
    assert (counts(results), told(results)) == (whole(3), [])


def test_a_line_in_another_encoding_is_named(logs, read_logs):
    save(logs, {"t.jsonl": FIRST + SECOND.decode().encode("cp1252")})
    assert [p.detail for p in read_logs().problems] == [
        "Skipped 2 lines not in UTF-8, from line 4."
    ]


def test_content_of_an_unknown_kind_is_marked(logs, read_logs):
    save(logs, {"t.jsonl": FIRST.replace(b'"toolCall"', b'"audio"')})
    results = read_logs()
    assert results.run(results.transcript_info.run[0]).turns[0].text == "[audio, not shown]"


def test_the_benchmarks_export_matches_its_truth(logs, read_logs):
    script = REPOSITORY / "benchmarks/openclaw_export.py"
    subprocess.run([sys.executable, script, "--out", logs / "t.jsonl", "--megabytes=5"], check=True)
    results = read_logs()
    lanes = results.token_timeline.lane
    assert json.loads((logs / "t.truth").read_text()) == {
        "turns": sum(lanes == "main"),
        "subagent_turns": sum(lanes != "main"),
        "turn_total": results.token_timeline.turn_total.sum(),
        "subagents": len(results.subagents),
        "compactions": sum(~results.flushes.inferred),
        "interventions": len(results.interventions),
    }
