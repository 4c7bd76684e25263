"""Which calls are turns, and whose."""

import json

from inspect_ai.event import StepEvent, ToolEvent
from inspect_ai.log import EvalRetryError
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool
from inspect_ai.tool import ToolCall

from transect_site import transect

from helpers import Agent, rows, run_folders, soup, usage, words, write_log

PLACE = ("lane", "lane_turn", "turn", "model_turn")


def test_parallel_and_nested_subagents_keep_their_own_turns_and_tasks(analysed):
    lead = Agent().opens("lead").says()
    first, second = lead.spawns(reader="Read.", coder="Code.")
    second.says("b", usage(200, 0))
    first.says("a", usage(100, 0))
    (inner,) = second.spawns(tester="Test.")
    lead.says()
    inner.says("c", usage(400, 0)).ends()
    second.ends()
    first.ends()
    results = analysed(lead)
    assert rows(results.token_timeline, *PLACE) == [
        ("main", 0, 0, 0),
        ("main", 1, 1, 1),
        ("coder-2", 0, None, 2),
        ("reader-1", 0, None, 3),
        ("coder-2", 1, None, 4),
        ("main", 2, 2, 5),
        ("tester-3", 0, None, 6),
    ]
    assert rows(results.subagents, "lane", "parent_lane", "spawn_turn", "task", "turn_total") == [
        ("reader-1", "main", 1, "Read.", 100),
        ("coder-2", "main", 1, "Code.", 215),
        ("tester-3", "coder-2", 1, "Test.", 400),
    ]
    assert rows(results.transcript_info, "turn_total") == [715 + 3 * 15]
    assert rows(results.lane_activity, *PLACE, "tools") == [("coder-2", 1, 1, 4, "tester")]


def test_a_subagent_with_no_turn_still_has_a_lane(analysed, project):
    lead = Agent()
    lead.spawns(idle="Wait.")
    assert rows(analysed(lead).subagents, "lane", "turns", "new_work") == [("idle-1", 0, None)]
    assert "no finished model turn" in words(soup(run_folders(project)[0] / "turns/idle-1/0.html"))


def test_top_level_agents_in_a_row_are_all_the_orchestrator(analysed):
    root = Agent(None)
    root.opens("planner").says("", usage(5000, 1)).ends()
    root.opens("writer", task="Write it.").says("", usage(50, 1)).says("", usage(60, 1)).ends()
    results = analysed(root)
    assert rows(results.token_timeline, "lane", "turn") == [("main", 0), ("main", 1), ("main", 2)]
    # The second starts afresh, which is neither a compaction nor a person's doing.
    assert results.token_timeline.session.nunique() == 2
    assert results.subagents.empty
    assert results.flushes.empty
    assert results.interventions.empty


def test_peers_each_get_a_lane_and_the_first_to_speak_is_main(analysed, project):
    team = Agent(None).opens("team", task=None)
    alice, bob = team.opens("alice"), team.opens("bob")
    bob.says()
    alice.says()
    bob.says().ends()
    alice.ends()
    results = analysed(team)
    assert rows(results.token_timeline, "lane") == ["main", "alice-1", "main"]
    assert rows(results.subagents, "lane", "parent_lane", "spawn_turn") == [("alice-1", None, None)]
    first_axis = soup(run_folders(project)[0] / "index.html").select_one("[data-axis]")
    assert first_axis["data-axis"] == "model_turn"


def test_only_finished_agent_calls_are_turns(analysed):
    lead = Agent().says(pending=True).says(error="429", used=None).says()
    lead.says(origin="helper").says(origin="compaction").says(origin="a later kind")
    lead.opens("search", "tool").says().ends()
    lead.opens("grader", "scorer").opens("judge").says()
    results = analysed(lead)
    assert rows(results.token_timeline, "kind", "turn") == [
        ("failed", None),
        ("agent", 0),
        ("utility", None),
        ("compaction", None),
        ("utility", None),
        ("utility", None),
        ("scorer", None),
    ]
    assert results.subagents.empty


def test_an_old_logs_summariser_is_known_by_the_compaction_that_follows(analysed):
    lead = Agent().uses().hears("Sum up.").says("So far...").compacts(type="summary").uses()
    results = analysed(lead)
    assert rows(results.token_timeline, "kind") == ["agent", "compaction", "agent"]
    assert rows(results.flushes, "turn", "prompt") == [(1, "Sum up.")]


def without(value, *keys):
    if isinstance(value, dict):
        is_message = "role" in value
        dropped = {*keys, *(["id"] if is_message else [])}
        return {k: without(v, *keys) for k, v in value.items() if k not in dropped}
    return [without(item, *keys) for item in value] if isinstance(value, list) else value


def test_a_log_with_steps_nested_events_and_no_ids(tmp_path, project):
    child = Agent("Look it up.").uses("search").says("Found.")
    lead = Agent().record(StepEvent, action="begin", type="solver", name="basic")
    lead.says("", calls=[ToolCall("c", "ask", {"question": "Where?"})])
    lead.record(
        ToolEvent, id="c", function="ask", arguments={}, result="Found.", events=child.events
    )
    lead.hears("Go on.", "operator").says().hears("Go on.", "operator").says().says()
    lead.record(StepEvent, action="end", type="solver", name="basic")
    lead.record(StepEvent, action="begin", type="scorer", name="graded")
    Agent("Grade.", parent=lead).says()
    path = write_log(tmp_path / "old.json", lead)
    log = json.loads(path.read_text())
    path.write_text(json.dumps(without(log, "uuid", "span_id")))
    results = transect(path, project=project)
    assert rows(results.token_timeline, "lane", "kind") == [
        ("main", "agent"),
        *[("ask-1", "agent")] * 2,
        *[("main", "agent")] * 3,
        ("main", "scorer"),
    ]
    assert rows(results.subagents, "task", "spawn_turn") == [("Look it up.", 0)]
    assert rows(results.interventions, "turn", "content") == [(1, "Go on."), (2, "Go on.")]
    run = results.run(results.transcript_info.run[0])
    assert {call.event_id for call in run.calls} == {None}


def test_results_come_from_messages_where_the_agent_ran_its_own_tools(analysed):
    lead = Agent()
    for answer in ("first", "second"):
        lead.says(calls=[ToolCall("same-id", "bash", {})])
        lead.messages.append(ChatMessageTool(content=answer, tool_call_id="same-id"))
    results = analysed(lead)
    run = results.run(results.transcript_info.run[0])
    assert [turn.tools[0].result for turn in run.turns] == ["first", "second"]


def test_a_run_with_no_model_call_still_shows_its_messages(analysed, project):
    results = analysed(Agent("Ask the outside agent."))
    assert rows(results.transcript_info, "turns", "new_work") == [(0, None)]
    assert "Ask the outside agent." in words(soup(run_folders(project)[0] / "turns/main/0.html"))


def test_parallel_subtasks_are_lanes_and_a_resumed_conversation_keeps_its_session(analysed):
    lead = Agent().says("", usage(5000, 1))
    first, second = lead.opens("helper", "subtask"), lead.opens("helper", "subtask")
    first.uses()
    second.says().ends()
    first.ends()
    lead.opens("worker", task="Other work.").says("", usage(50, 1)).ends()
    results = analysed(lead.says("", usage(5100, 1)))
    assert rows(results.token_timeline, "lane", "session") == [
        ("main", "main"),
        ("helper-1", "helper-1"),
        ("helper-2", "helper-2"),
        ("main", "main:1"),
        ("main", "main"),
    ]


def test_all_that_a_model_was_shown_reaches_the_transcript_once(analysed):
    lead = Agent("First wording.").says("Reply.")
    lead.messages[0] = lead.messages[0].model_copy(update={"content": "Second wording."})
    lead.messages.append(ChatMessageAssistant(content="A prefill."))
    results = analysed(lead.says().says())
    run = results.run(results.transcript_info.run[0])
    assert [(message.lane_turn, message.text) for message in run.messages] == [
        (0, "First wording."),
        (1, "Second wording."),
        (1, "A prefill."),
    ]


def test_a_subagents_task_is_what_it_was_told_not_its_tools_argument(analysed):
    lead = Agent()
    (child,) = lead.spawns(research="cats")
    child.messages.clear()
    child.hears("Write all you know about cats.", "input").says()
    assert rows(analysed(lead).subagents, "task") == ["Write all you know about cats."]


def test_replayed_calls_and_restarts_are_noted(analysed):
    earlier = EvalRetryError(message="Boom", traceback="", traceback_ansi="")
    results = analysed(Agent().says(cache="read").sample(error_retries=[earlier]))
    assert [problem.code for problem in results.problems] == ["sample-retried", "calls-replayed"]
