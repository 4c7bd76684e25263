"""The steps that the manual gives for a new format's reader lead to a whole run."""

from pathlib import Path

from inspect_ai.model import ChatMessageAssistant, ContentText
from inspect_ai.tool import ToolCall

from transect_site.sources.convert import to_run
from transect_site.sources.rebuilding import single_run
from transect_site.sources.recorder import AgentRecorder, Stamp, set_result, user_message


def test_a_run_with_shared_call_ids_a_subagent_and_a_last_word():
    main = AgentRecorder()
    main.tell(user_message("task", "Build a shed.", None, "input"))
    calls = [ToolCall("c", name, {}) for name in ("ask", "saw", "paint")]
    main.add_turn(Stamp("t0"), ChatMessageAssistant(content="", tool_calls=calls), model="m")
    ask, *_ = [main.add_tool_call(Stamp(call.function), call) for call in calls]

    helper = AgentRecorder("span", main.events)
    main.open_subagent(Stamp("open"), "span", "helper")
    ask.agent_span_id = "span"
    helper.add_turn(Stamp("h0"), ChatMessageAssistant(content="Use oak."), model="m")

    set_result(main.find_tool_call("c"), [ContentText(text="Oak.")], None)
    set_result(main.find_tool_call("c"), [], None, error="Blunt.")
    main.tell(user_message("stop", "Stop.", None, "operator"))
    main.flush(Stamp("end"))

    listed = single_run("toy", "shed", "origin", fingerprint="f", recency=1)
    run = to_run(main.to_recording("toy", Path("toy.json"), listed))
    assert (run.sample_id, run.model, run.task_prompt) == ("shed", "m", "Build a shed.")
    (lane,) = run.subagents
    assert [turn.lane for turn in run.turns] == ["main", lane.id]
    assert [(tool.result, tool.error, tool.spawned) for tool in run.turns[0].tools] == [
        ("Oak.", None, (lane.id,)),
        ("", "Blunt.", ()),
        (None, None, ()),
    ]
    assert [act.content for act in run.interventions] == ["Stop."]
