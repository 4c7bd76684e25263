"""Logs that Inspect itself writes, so that our reading of it cannot drift from what it does."""

import anyio
import inspect_ai
import pytest
from inspect_ai import Task
from inspect_ai.agent import agent, handoff, react, run
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, CompactionSummary, ModelOutput, get_model
from inspect_ai.tool import memory
from inspect_ai.util import collect

from transect_site import transect

from helpers import rows, usage


def call(tool, text="", tokens=10, **arguments):
    output = ModelOutput.for_tool_call("mockllm/m", tool, arguments, content=text)
    return output.model_copy(update={"usage": usage(tokens)})


@pytest.fixture
def evaluate(tmp_path, project):
    async def count_tokens(text):
        return len(text) // 4

    def go(solver, outputs):
        model = get_model("mockllm/m", custom_outputs=outputs, memoize=False)
        model.api.count_text_tokens = count_tokens
        task = Task(dataset=[Sample("Find it.")], solver=solver)
        (log,) = inspect_ai.eval(
            task, model=model, log_dir=str(tmp_path / "logs"), display="none", ctl_server=False
        )
        assert log.status == "success", log.error
        return transect(log.location, project=project)

    return go


def test_an_operator_message_that_a_handoff_inherits_counts_once(evaluate):
    async def operator(state):
        if len(state.messages) < 5:
            state.messages.append(ChatMessageUser(content="Hurry.", source="operator"))
        return state

    expert = react(name="expert", description="Knows things.")
    lead = react(tools=[handoff(expert), memory()], on_continue=operator)
    results = evaluate(
        lead,
        [
            call("memory", command="view", path="/memories"),
            call("transfer_to_expert", "Please find the key."),
            call("submit", answer="under the mat"),
            call("submit", answer="done"),
        ],
    )
    assert rows(results.token_timeline, "lane") == ["main", "main", "expert-1", "main"]
    assert rows(results.interventions, "lane", "turn", "content") == [("main", 1, "Hurry.")]
    assert rows(results.subagents, "spawn_turn", "task", "task_source") == [
        (1, "Please find the key.", "handoff")
    ]


def test_a_compaction_keeps_its_prompt_and_memory_warning(evaluate):
    sizes = iter([100, 3700, 4200, 100])

    def reply(messages, tools, *_):
        if not tools:
            return ModelOutput.from_content("mockllm/m", "Summary.").model_copy(
                update={"usage": usage()}
            )
        size = next(sizes, None)
        return (
            call("memory", tokens=size, command="view", path="/memories")
            if size
            else call("submit", answer="x")
        )

    strategy = CompactionSummary(threshold=4000, prompt="Write it down. {addendums}")
    results = evaluate(react(tools=[memory()], compaction=strategy), reply)
    ((turn, prompt, warning),) = rows(results.flushes, "turn", "prompt", "memory_warning")
    assert turn == 3
    assert prompt.startswith("Write it down.")
    assert warning.startswith("Context compaction approaching. Use memory()")
    assert rows(results.token_timeline, "kind").count("compaction") == 1
    assert results.interventions.empty


def test_agents_that_a_wrapper_runs_at_once_are_peers(evaluate):
    @agent
    def debate():
        async def execute(state):
            await collect(*(run(react(name=side), state) for side in ("pro", "con")))
            return state

        return execute

    async def reply(*_):
        await anyio.sleep(0.01)
        return call("submit", answer="x")

    results = evaluate(debate(), reply)
    assert rows(results.token_timeline, "lane") == ["main", "con-1"]
    assert results.interventions.empty
