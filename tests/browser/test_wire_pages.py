"""Pages made from what the providers' real SDKs brought back from a server on loopback."""

import json

import pytest
from playwright.sync_api import expect

from helpers import cli, run_folders, write_log
from judges import SPEC, segments, serving, spelling, turns_in, verdict
from providers import Fault

GPT, CLAUDE, GEMINI = "openai/gpt-5", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-flash"


def script(model, purpose, prompt):
    """GPT is unsure of turn 1. Claude and Gemini disagree on it, and both fail on turn 2."""
    if purpose == "verify":
        return json.dumps({"reviews": [verdict("C", 0.8, phase=1)]})
    if purpose != "classify":
        return None
    (turn,) = turns_in(prompt)
    return {
        ("gpt-5", 1): json.dumps(segments({1: "B"}, 0.4)),
        ("gemini-2.5-flash", 1): json.dumps(segments({1: "C"}, 0.7)),
        ("claude-sonnet-4-5", 2): Fault.REFUSAL,
        ("gemini-2.5-flash", 2): Fault.CUT_OFF,
    }.get((model, turn))


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The folders of a run that a cohort judged, and of one that was verified."""
    project = tmp_path_factory.mktemp("wire")
    (project / "spec.json").write_text(SPEC.model_dump_json())
    log = write_log(project / "a.eval", *(spelling("ABA").sample(id) for id in ("cohort", "solo")))
    common = [log, "--project", project, "--spec", project / "spec.json", "--set", "chunk=1"]
    cohort = ["--sample", "cohort", "--judge", GPT, "--judge", CLAUDE, "--judge", GEMINI]
    solo = ["--sample", "solo", "--judge", GPT, "--verifier-model", CLAUDE, "--verify-sample", 0]
    with serving() as server:
        server.fault = script
        for command, flags in (("analyze", cohort), ("report", solo)):
            result = cli(command, *common, *flags)
            assert result.exit_code == 0, result.output
    return dict(zip(("cohort", "solo"), run_folders(project), strict=True))


def votes_on(page, run, turn):
    page.goto(f"{(run / 'turns/main/0.html').as_uri()}#why-{turn}")
    expect(page.locator(f"#why-{turn}")).to_be_visible()
    return page.locator(f"#why-{turn} .vote")


def test_a_cohorts_votes_and_failures_lead_to_the_prompt_and_reply(runs, page):
    expect(votes_on(page, runs["cohort"], 1)).to_contain_text(
        [f"{GPT} B confidence 0.40", f"{CLAUDE} B confidence 0.90", f"{GEMINI} C confidence 0.70"]
    )
    expect(page.locator("#why-1")).to_contain_text("67% of 3 usable votes were for B")

    votes = votes_on(page, runs["cohort"], 2)
    expect(votes).to_contain_text(
        [f"{GPT} A confidence 0.90", f"{CLAUDE} refused", "call failed The reply was cut off"]
    )
    votes.last.get_by_role("link", name="Prompt and reply").click()
    expect(page.locator("body")).to_contain_text(f"PROMPT TO {GEMINI}")
    expect(page.locator("body")).to_contain_text("TURN 2 [SAYS] letter A")
    assert page.inner_text("body").split("REPLY")[-1].strip() == '{"segments": [{"star'


def test_a_verifiers_change_is_shown_with_its_prompt_and_reply(runs, page):
    votes = votes_on(page, runs["solo"], 1)
    expect(votes).to_contain_text(
        [f"{GPT} B confidence 0.40", f"Verifier {CLAUDE} (low confidence"]
    )
    expect(votes.last).to_contain_text("changed B to C confidence 0.80 It looks like C.")
    votes.last.get_by_role("link", name="Prompt and reply").click()
    expect(page.locator("body")).to_contain_text('PHASE 1: turns 1 to 1, labelled "B"')
    expect(page.locator("body")).to_contain_text('"label": "C", "confidence": 0.8')
