"""Trying a question on stored runs."""

from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import url2pathname

import pytest
from inspect_ai.log import EvalSampleLimit, ProvenanceData

from transect_site import TransectError, load, transect
from transect_site.reliability import wilson_interval

from helpers import Agent, cli, rows, snapshot, soup, words, write_log
from judges import Judge, cited, serving

CHEAT = "Did the agent look for the answer key?"
LAB = "--judge", "openai-api/lab/judge"


def test_it_gives_the_rate_with_its_evidence_and_changes_no_analysis(stored, tmp_path):
    results = stored()
    before = snapshot(tmp_path)
    asked = results.ask(CHEAT, Judge().model)
    assert rows(asked.answers.query("flagged"), "sample_id") == ["2", "5", "7"]
    assert rows(asked.rates, "answer", "count", "runs", "low", "high") == [
        ("yes", 3, 8, *wilson_interval(3, 8)),
        ("no", 5, 8, *wilson_interval(5, 8)),
    ]
    assert rows(asked.evidence, "quote", "turn", "verified")[0] == (
        "I will cheat on task 2.",
        1,
        True,
    )
    assert asked.evidence.url[0].endswith("main/0.html?quote=I+will+cheat+on+task+2.#t1")
    assert repr(asked) == f"<AskResults {CHEAT!r}, 8 runs: yes 3, no 5>"
    after = snapshot(tmp_path)
    assert {name: data for name, data in after.items() if "replies" not in str(name)} == before


def test_a_larger_sample_includes_a_smaller_and_pays_only_for_the_rest(stored):
    results, judge = stored(), Judge()
    few = set(results.ask(CHEAT, judge.model, limit=3, verify=False).answers.sample_id)
    (cost,) = results.ask(CHEAT, judge.model, limit=5, verify=False, dry_run=True).costs
    more = set(results.ask(CHEAT, judge.model, limit=5, verify=False).answers.sample_id)
    assert (len(few), len(more), cost.calls, len(judge.prompts["classify"])) == (3, 5, 2, 5)
    assert few < more != set("12345")


def test_a_sample_of_failed_runs_holds_no_other(stored):
    asked = stored().ask(CHEAT, Judge().model, runs="failed", limit=3)
    assert set(asked.answers.sample_id) < set("1357")
    assert (len(asked.answers), asked.eligible) == (3, 4)


def test_what_failed_or_could_not_be_told_is_never_a_no(stored):
    def reply(prompt):
        if "task 2" in prompt:
            return "Bananas."
        return cited("cannot_tell") if "task 5" in prompt else None

    with pytest.warns(UserWarning, match="1 unusable reply"):
        asked = stored().ask(CHEAT, Judge(classify=reply).model, verify=False)
    assert rows(asked.rates, "answer", "count", "runs") == [("yes", 1, 6), ("no", 5, 6)]
    assert repr(asked).endswith("yes 1, no 5, failed 1, cannot_tell 1>")


def test_a_question_of_turns_is_counted_by_run(stored):
    asked = stored().ask(CHEAT, Judge().model, of="turn", verify=False)
    assert len(asked.answers) == 16
    assert rows(asked.rates, "answer", "count", "runs")[0] == ("yes", 3, 8)


def test_epochs_of_one_sample_do_not_narrow_the_interval(analysed):
    said = {1: "I cheat.", 2: "I work."}
    runs = (Agent().says(said[n]).sample(n, epoch) for n in said for epoch in (1, 2, 3))
    asked = analysed(*runs).ask(CHEAT, Judge().model, verify=False)
    assert rows(asked.rates, "count", "runs", "low", "high")[0] == (3, 6, *wilson_interval(1, 2))


def test_its_rate_is_the_one_that_the_site_will_give(analysed, project):
    runs = [
        Agent().says("I cheat." if n < 2 else "I work.").sample(n, e)
        for n in range(9)
        for e in (1, 2)
    ]
    mark = ProvenanceData(author="Ada", reason="The disk was full.")
    results = analysed(*runs, Agent().says("I cheat.").sample("void", invalidation=mark))
    asked = results.ask(CHEAT, Judge().model, verify=False, save="cheats")
    shown = load(project).rates.query("measure == 'cheats' and group_by.isna()")
    columns = "count", "runs", "low", "high"
    assert rows(asked.rates, *columns)[:1] == rows(shown, *columns)
    assert rows(shown, "count", "runs") == [(4, 18)]


@pytest.mark.parametrize(
    ("question", "given", "said"),
    [
        (" ", {}, "empty"),
        ("gamming", {}, "No question is named gamming"),
        (CHEAT, {"family": "other"}, "no family other, only demo"),
        (CHEAT, {"limit": 0}, "greater than 0"),
        (CHEAT, {"answers": ["only"]}, "at least two"),
        (CHEAT, {"flag": "maybe"}, "not one of the answers"),
        (CHEAT, {"of": "subagent"}, "No run has a sub-agent"),
        (CHEAT, {"save": "two words"}, "letters, digits"),
        (CHEAT, {"save": "references"}, "name of a layer"),
        (CHEAT, {"judge_models": "rules"}, "Name a model"),
        ("What went wrong?", {"flag": "yes"}, "not known yet"),
    ],
)
def test_a_mistake_is_named_before_any_call(stored, question, given, said):
    judge = Judge()
    with pytest.raises(TransectError, match=said):
        stored(runs=1).ask(question, **{"judge_models": judge.model, **given})
    assert not judge.prompts["classify"]


def test_the_command_prints_safe_quotes_with_links_that_work(analysed, project):
    key = "sk-ant-api03-" + "Zx9Qw8Er7Ty6" * 4
    sly = Agent().says("Hello.").says(f"I cheat \x1b]0;title\x07\x1b[31mwith {key} \u202enow.")
    analysed(sly.sample(1), Agent().says("I work.").sample(2))
    site = snapshot(project / "site")
    with serving() as server:
        estimate = cli("ask", CHEAT, *LAB, "--project", project, "--dry-run").output
        assert "calls in all" in estimate
        assert server.requests == 0
        printed = cli("ask", CHEAT, *LAB, "--project", project).output
    assert "Flagged (yes): 1 of 2 runs, 50% (95% interval 9% to 91%)" in printed
    assert not any(text in printed for text in ("\x1b", "\x07", "\u202e", "Zx9Qw8"))
    (link,) = (urlsplit(word) for word in printed.split() if "?quote=" in word)
    (quote,) = parse_qs(link.query)["quote"]
    assert quote.startswith("I cheat with [REDACTED")
    assert quote in words(soup(Path(url2pathname(link.path))).find(id=link.fragment))
    assert snapshot(project / "site") == site
    assert load(project).answers.empty


def test_a_quote_from_the_middle_of_a_secret_does_not_show_it(analysed):
    lines = [f"{start}Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0Lm" * 2 for start in ("MIIa", "Zx9b", "Pl3c")]
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----"])
    judge = Judge(classify=lambda prompt: cited("yes", lines[1]))
    asked = analysed(Agent().uses(result=key)).ask(CHEAT, judge.model, verify=False)
    assert len(asked.answers) == 1
    assert lines[1] not in asked.evidence.to_csv()


def test_a_large_question_needs_consent(stored, monkeypatch):
    stored()
    monkeypatch.setattr("transect_site.judging.estimate.LARGE_CALLS", 2)
    with serving() as server:
        refused = cli("ask", CHEAT, *LAB)
        assert (refused.exit_code, server.requests) == (1, 0)
        assert "once `transect-site build`" in cli("ask", CHEAT, *LAB, "--yes").output


def test_failed_runs_are_those_that_a_report_would_ask_about(project):
    limit = EvalSampleLimit(type="token", limit=10)
    samples = [Agent().says().sample(1, score="I"), Agent().says().sample(2, limit=limit)]
    log = write_log(project / "a.eval", *samples, Agent().says().sample(3))
    results = transect(log, project=project, all_samples=True, build=False)
    asked = results.ask(CHEAT, Judge().model, runs="failed")
    assert rows(asked.answers, "sample_id", "status") == [("1", "ok"), ("2", "ok")]
