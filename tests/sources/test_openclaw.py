import json

import pytest

from transect_site import transect

from support import rows, run_folders, soup, words, write_lines

T0 = 1_772_000_000_000
MAIN = "agent:main:main"
CHILD = "agent:main:subagent:abc"


def user(text, at, **fields):
    return {"role": "user", "content": text, "timestamp": T0 + at, **fields}


def reply(text, at, tokens=100, call=None, **fields):
    content = [{"type": "text", "text": text}, *([{"type": "toolCall", **call}] if call else [])]
    used = {
        "input": tokens,
        "output": 1,
        "cacheRead": 0,
        "cacheWrite": 0,
        "totalTokens": tokens + 1,
    }
    return {
        "role": "assistant",
        "content": content,
        "model": "m",
        "usage": used,
        "timestamp": T0 + at,
        **fields,
    }


def result(call_id, text, at):
    return {
        "role": "toolResult",
        "toolCallId": call_id,
        "content": [{"type": "text", "text": text}],
        "timestamp": T0 + at,
    }


def snap(*messages, session=MAIN):
    return {"type": "agent.end", "sessionKey": session, "messages": list(messages)}


def sent(text, at):
    return {"type": "message.in", "content": text, "timestamp": T0 + at}


def tool(name, session, ok=True, **params):
    line = {"toolName": name, "sessionKey": session}
    return [
        {"type": "tool.start", "params": params, **line},
        {"type": "tool.end", "success": ok, **line},
    ]


@pytest.fixture
def read(tmp_path, project):
    return lambda *lines: transect(write_lines(tmp_path / "t.jsonl", *lines), project=project)


def test_a_turn_counts_once_however_snapshots_respell_it(read):
    def history(call_id):
        return [
            user("Go", 0),
            reply("", 1, call={"id": call_id, "name": "exec"}),
            result(call_id, "out", 2),
        ]

    results = read(snap(*history("toolu_01A")), snap(*history("toolu01A"), reply("Done", 3)))
    assert rows(results.token_timeline, "turn", "tool_calls") == [(0, 1), (1, 0)]
    assert results.run(results.transcript_info.run[0]).turns[0].tools[0].result == "out"


def test_a_summed_repeat_is_no_turn_and_an_error_is_a_failed_call(read):
    results = read(
        snap(
            reply("One", 1, 10, responseId="r1"),
            reply("Two", 2, 20, responseId="r2"),
            reply("Two", 3, 30),
            reply("", 4, stopReason="error"),
            reply("[assistant turn failed before producing content]", 5),
        )
    )
    assert rows(results.token_timeline, "kind") == ["agent", "agent", "failed", "failed"]
    assert rows(results.transcript_info, "turn_total") == [32]


def test_only_peoples_messages_after_the_task_are_interventions(read):
    opening = [user("Build it", 0), reply("a", 1)]
    preamble = "Sender (untrusted metadata):\n{}\n\nStop that"
    results = read(
        sent("Build it", 0),
        sent("ok", 2),
        snap(*opening, user([{"type": "text", "text": "ok"}], 2)),
        sent("ok", 8),
        snap(
            *opening,
            *(user("ok", 3, idempotencyKey="k1"), reply("b", 4)),
            *(user("Read HEARTBEAT.md and say\nok", 5), reply("c", 6)),
            *(
                user("[Inter-session message] done", 7),
                user("ok", 8, idempotencyKey="k2"),
                reply("d", 9),
            ),
            *(user(preamble, 10), reply("e", 11)),
        ),
        sent("Anyone there?", 12),
    )
    assert rows(results.transcript_info, "task_prompt") == ["Build it"]
    assert rows(results.interventions, "turn", "content") == [
        (1, "ok"),
        (3, "ok"),
        (4, preamble),
        (None, "Anyone there?"),
    ]


def test_subagents_with_turns_with_only_tool_lines_and_with_no_spawn(read):
    spawn = {
        "id": "s",
        "name": "sessions_spawn",
        "arguments": {"task": "Check mail", "label": "mail"},
    }
    quiet = "agent:main:subagent:quiet"
    results = read(
        *tool("exec", CHILD, command="[redacted]"),
        snap(
            reply("", 4, call={"id": "x", "name": "exec", "arguments": {"command": "ls"}}),
            session=CHILD,
        ),
        snap(
            reply("Hi", 1),
            reply("", 2, call=spawn),
            result("s", json.dumps({"childSessionKey": CHILD}), 3),
        ),
        {"type": "agent.start", "sessionKey": quiet, "prompt": "Tidy up"},
        *tool("read", quiet),
        *tool("write", quiet, ok=False),
    )
    assert rows(
        results.subagents, "lane", "task", "spawn_turn", "turns", "tool_calls", "failed_tool_calls"
    ) == [
        ("mail-1", "Check mail", 1, 1, 1, 0),
        ("subagent-2", "Tidy up", 1, 0, 2, 1),
    ]
    assert rows(results.lane_activity, "lane", "lane_turn", "tools") == [
        ("mail-1", 0, "exec"),
        ("subagent-2", None, "read, write"),
    ]


def test_the_orchestrators_sessions_share_a_lane_but_not_a_context(read):
    results = read(
        snap(reply("a", 1, 9000), reply("d", 4, 9100)),
        snap(reply("b", 2, 100), reply("c", 3, 110), session="agent:main:cron:nightly"),
    )
    assert rows(results.token_timeline, "turn", "context") == [
        (0, 9000),
        (1, 100),
        (2, 110),
        (3, 9100),
    ]
    assert results.token_timeline.session.nunique() == 2
    assert results.flushes.empty


def test_a_compaction_lies_at_its_time_not_at_the_head_of_its_snapshot(read):
    summary = {
        "role": "compactionSummary",
        "summary": "So far",
        "tokensBefore": 9000,
        "timestamp": T0 + 3,
    }
    results = read(
        snap(reply("a", 1)),
        snap(summary, reply("b", 2)),
        snap(summary, reply("b", 2), reply("c", 4)),
    )
    assert rows(results.flushes, "turn", "inferred", "tokens_before", "tokens_after") == [
        (2, False, 9000, None)
    ]


def test_an_unknown_session_gets_a_lane_and_a_warning(read):
    with pytest.warns(UserWarning, match="agent:main:novel:1 is of no known kind"):
        results = read(snap(reply("a", 1)), snap(reply("b", 2), session="agent:main:novel:1"))
    assert rows(results.token_timeline, "lane") == ["main", "novel-1"]


def test_telemetry_with_only_lengths_names_the_plugin_that_is_needed(read):
    with pytest.warns(UserWarning, match="only the lengths.*telemetry-hal"):
        read({"type": "agent.start", "sessionKey": MAIN, "promptLength": 9, "ts": T0})


def test_a_file_cut_mid_line_keeps_its_whole_lines_and_its_address(tmp_path, project):
    path = write_lines(tmp_path / "t.jsonl", snap(reply("a", 1)))
    address = transect(path, project=project).transcript_info.run[0]
    more = json.dumps(snap(reply("a", 1), reply("b", 2)))
    grown = tmp_path / "renamed.jsonl"
    grown.write_bytes(
        b"\xef\xbb\xbf" + f"{path.read_text()}\n{more}\n{more[:40]}".replace("\n", "\r\n").encode()
    )
    with pytest.warns(UserWarning, match="1 line cut short or not JSON, from line 4"):
        results = transect(grown, project=project)
    assert rows(results.transcript_info, "run", "turns") == [(address, 2)]
    assert "The run is incomplete" in words(soup(run_folders(project)[0] / "index.html"))


def test_a_persons_first_message_is_no_task_once_work_has_begun(read):
    results = read(
        sent("Stop", 2), snap(user("Tidy up", 0), reply("a", 1), user("Stop", 2), reply("b", 3))
    )
    assert rows(results.transcript_info, "task_prompt") == ["Tidy up"]
    assert rows(results.interventions, "turn", "content") == [(1, "Stop")]


def test_the_same_words_in_answer_to_a_new_message_are_a_turn(read):
    results = read(snap(reply("OK", 1, responseId="r"), user("Again", 2), reply("OK", 3)))
    assert rows(results.token_timeline, "turn") == [0, 1]


def test_a_message_that_no_turn_answered_is_still_shown(read, project):
    read(snap(reply("a", 1)), snap(reply("b", 2), user("One more thing", 3), session=CHILD))
    assert "One more thing" in words(soup(run_folders(project)[0] / "turns/subagent-1/0.html"))
