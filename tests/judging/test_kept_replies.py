"""Which kept replies are used again, and which requests are asked anew."""

import anyio

from transect_site.judging.judges import Judges, Session
from transect_site.judging.replies import Replies
from transect_site.judging.requests import Request, Verdict
from transect_site.settings import JudgeSettings, Member
from transect_site.spec.vocabulary import vocabularies

from judges import SPEC, Judge

NAME = "openai-api/keyless/m"


def about(task):
    vocabulary = vocabularies(SPEC)["subagents"]
    return Request("classify", "helper", vocabulary, "Label it.", f"[INSTRUCTIONS] {task}", Verdict)


def ask(judges, request):
    return anyio.run(Session(judges, "run").ask, Member(NAME, 0), request)


def test_a_replay_needs_no_key_and_calls_nothing(tmp_path):
    settings, replies = JudgeSettings(judge_models=(NAME,)), Replies(tmp_path)
    ask(Judges(settings, replies, {NAME: Judge().model}), about("Do A"))
    calls = []
    replay = Judges(settings, replies, {}, lambda: calls.append(1), kept_only=True)
    kept, missing = ask(replay, about("Do A")), ask(replay, about("Do B"))
    assert (kept.status, kept.value.label) == ("ok", "A")
    assert (missing.status, missing.problem) == ("error", "No reply to this request was kept.")
    assert calls == []
