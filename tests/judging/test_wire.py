"""The providers' real SDKs, through Inspect, against a server on loopback."""

import json

import anyio
import pytest
from inspect_ai.model import GenerateConfig, get_model

from transect_site import Layer, Spec, TransectError, cohort_llm_scanner
from transect_site.judging.judges import JudgePool, JudgeSession, together
from transect_site.judging.replies import Replies
from transect_site.judging.requests import Request, Verdict
from transect_site.settings import JudgeSettings
from transect_site.spec.vocabulary import vocabularies

from helpers import rows, run_folders, soup, words
from judges import SPEC, serving, spelling, turns_in
from providers import Fault

# The providers' SDKs take seconds to import.
pytestmark = pytest.mark.slow

COMPATIBLE, CLAUDE = "openai-api/lab/a", "anthropic/claude-sonnet-4-5"
MODELS = ["openai/gpt-4o", "openai/gpt-5", COMPATIBLE, CLAUDE, "google/gemini-2.5-flash"]
"""The first uses OpenAI's chat completions, and the second its responses."""


@pytest.fixture
def server():
    with serving() as server:
        yield server


def ask(model, *tasks, pool=None, **settings):
    """Put tasks to a model all at once, with no scan around it, and return the calls."""
    checked, given = JudgeSettings.with_models(model, **settings)
    judges = (pool or JudgePool(Replies(None))).judges(checked, given)
    session, (member,) = JudgeSession(judges, "run"), checked.members
    vocabulary = vocabularies(SPEC)["subagents"]
    requests = [
        Request("classify", task, vocabulary, "Label it.", f"[INSTRUCTIONS] {task}", Verdict)
        for task in tasks
    ]
    anyio.run(together, (session.ask(member, request) for request in requests))
    return session.calls


@pytest.mark.parametrize("model", MODELS)
def test_each_fault_has_its_true_cause_and_only_failures_are_asked_again(server, judged, model):
    # Three rate limits outlast an SDK's own retries, so Inspect's are tried too.
    faults = [[429] * 3, [400], [Fault.REFUSAL], [Fault.CUT_OFF], [Fault.TOO_LONG], []]

    def fault(model, purpose, prompt):
        (turn,) = turns_in(prompt)
        return faults[turn].pop() if faults[turn] else None

    server.fault = fault
    run = spelling("ABCABC").sample(1)
    calls = judged(run, judges=[model], chunk=1).judge_calls
    assert rows(calls, "status") == ["ok", "error", "refusal", "error", "error", "ok"]
    assert "status 400" in calls.problem[1]
    assert calls.problem[3].startswith("The reply was cut off after 10 tokens")
    assert calls.problem[4].startswith("The provider rejected the request: ")
    assert any(words in calls.problem[4] for words in ("maximum", "exceeds the context window"))
    assert rows(calls, "input_tokens", "output_tokens")[0] == (100, 10)
    assert [bool(request.schema) for request in server.received] == [True] * 9

    server.received.clear()
    results = judged(run, judges=[model], chunk=1)
    assert [list(turns_in(request.prompt)) for request in server.received] == [[1], [3], [4]]
    assert rows(results.phase_turns, "phase") == ["A", "B", None, "A", "B", "C"]


@pytest.mark.parametrize("model", MODELS)
def test_a_refused_schema_is_sent_once_though_calls_go_together(server, model):
    server.takes_schemas = False
    calls = ask(model, "1 A", "2 B", "3 A")
    assert [(call.status, call.without_schema) for call in calls] == [("ok", True)] * 3
    assert [bool(request.schema) for request in server.received] == [True, False, False, False]


def test_a_refused_schema_is_remembered_for_one_job_and_one_model(server):
    server.takes_schemas = False
    job = JudgePool(Replies(None))
    for retries, model in enumerate((COMPATIBLE, COMPATIBLE, "openai-api/lab/b"), start=1):
        ask(model, "Do A", pool=job, judge_retries=retries)
    ask(COMPATIBLE, "Do A")
    assert [request.model for request in server.received if request.schema] == ["a", "b", "a"]


def test_a_refused_schema_is_found_once_for_all_runs_and_layers(server, judged, project):
    server.takes_schemas = False
    layer = Layer("letters", cohort_llm_scanner("Which letter?", ["A", "B"]))
    server.fault = lambda _, __, prompt: '{"label": "A"}' if "Which letter?" in prompt else None
    runs = (spelling("AB").sample(number) for number in range(2))
    results = judged(*runs, judges=[COMPATIBLE], extra_layers=[layer])
    assert rows(results.layer_frames["letters"], "label") == ["A"] * 4
    assert [bool(request.schema) for request in server.received] == [True] + [False] * 6
    assert "refused the replies' JSON schema" in words(soup(run_folders(project)[0] / "index.html"))


def test_an_error_that_stays_without_the_schema_was_not_the_schemas(server):
    server.fault = lambda model, purpose, prompt: Fault.NO_SCHEMAS if "1 A" in prompt else None
    calls = ask(COMPATIBLE, "1 A", "2 B")
    assert [(call.status, call.without_schema) for call in calls] == [
        ("error", False),
        ("ok", False),
    ]
    assert [bool(request.schema) for request in server.received] == [True, False, True]


@pytest.mark.parametrize(
    ("model", "config", "max_tokens"),
    [
        ("together/lab/unknown", {}, 32_768),  # Inspect's default there is 2,048.
        ("openai/gpt-4.1", {}, 16_384),
        ("openai/gpt-4-turbo", {}, 4_096),  # Its output limit.
        ("openai/gpt-5", {}, 65_536),
        ("google/gemini-2.5-flash", {}, 65_536),
        (CLAUDE, {}, 64_000),
        (CLAUDE, {"reasoning_tokens": 20_000}, 52_000),
        (COMPATIBLE, {"reasoning_effort": "high"}, 65_536),
        (COMPATIBLE, {"max_tokens": 300}, 300),
    ],
)
def test_max_tokens_leaves_room_to_think_within_the_models_limit(server, model, config, max_tokens):
    ask(get_model(model, config=GenerateConfig(**config), memoize=False), "Do A")
    assert [request.max_tokens for request in server.received] == [max_tokens]


@pytest.mark.parametrize(
    ("model", "settings"), [("openai/gpt-4", {}), (COMPATIBLE, {"judge_window": 8_192})]
)
def test_max_tokens_and_the_prompt_fit_the_window_together(server, model, settings):
    ask(model, "word " * 2_000 + "A", **settings)
    (request,) = server.received
    assert 4_096 < request.max_tokens <= 8_192 - len(request.prompt) // 4


def test_a_max_tokens_that_is_refused_is_left_to_the_provider_from_then_on(server):
    server.takes_schemas, server.most_max_tokens = False, 4_096
    assert [call.status for call in ask(COMPATIBLE, "1 A", "2 B")] == ["ok", "ok"]
    assert [request.max_tokens for request in server.received] == [32_768, 32_768, None, None]


def test_a_users_own_max_tokens_is_never_left_out(server):
    server.most_max_tokens = 4_096
    (call,) = ask(get_model(COMPATIBLE, config=GenerateConfig(max_tokens=5_000)), "Do A")
    assert (call.status, server.requests) == ("error", 1)
    assert "max_tokens is too large" in call.problem


def test_the_window_is_the_input_limit_and_not_the_whole_context(server, judged):
    rubric = Spec(phases=["A"], context="word " * 180_000)
    with pytest.raises(TransectError, match="a window of 272,000 tokens"):
        judged(spelling("A"), judges=["openai/gpt-5"], spec=rubric)


@pytest.mark.parametrize("asked", [None, True])
def test_anthropic_is_paid_to_cache_a_prompt_only_if_the_user_asks(server, asked):
    ask(get_model(CLAUDE, config=GenerateConfig(cache_prompt=asked), memoize=False), "Do A")
    (request,) = server.received
    assert ("cache_control" in json.dumps(request.body)) == bool(asked)


def test_inspects_cache_and_its_failing_on_refusals_do_not_apply(server):
    config = GenerateConfig(cache=True, fail_on_refusal=True)
    faults = [None, Fault.REFUSAL, Fault.CUT_OFF]
    server.fault = lambda *_: faults.pop()
    calls = [ask(get_model(COMPATIBLE, config=config, memoize=False), "Do A") for _ in range(3)]
    assert [call.status for (call,) in calls] == ["error", "refusal", "ok"]
