import re

import pytest
from inspect_scout import Scanner, Transcript, scan, scan_results_df, scanner, transcripts_from

from transect_site import Band, Layer, Spec, cohort_llm_scanner, reasoning_turns, transect

from helpers import broken_links, cli, rows, run_folders, soup, words, write_log
from judges import REFUSE, Judge, spelling, verdict

LABELS = {"A": "Says A.", "B": "Says B."}
NO_PHASES = Spec(name="plain")


def items_in(prompt):
    return dict(re.findall(r"^ITEM (\d+)\nTURN \d+\n.*(\w)$", prompt, re.MULTILINE))


def answers(labels, confidence=0.9):
    return {"answers": [verdict(label, confidence, item=n) for n, label in labels.items()]}


def reader(name="judge", **scripts):
    return Judge(name, **{"classify": lambda prompt: answers(items_in(prompt))} | scripts)


def letters(batch=3, context=0, **settings):
    turns = reasoning_turns(batch, context)
    judge = cohort_llm_scanner("Which letter?", LABELS, batch=True, loader=turns, **settings)
    return Layer("letters", judge, section=[Band(disagreement="disagreement")], audit=True)


def test_a_batch_is_one_call_with_a_vote_and_an_audit_for_each_turn(judged, project):
    judges = [
        reader("one"),
        reader("two", classify=lambda p: answers(dict.fromkeys(items_in(p), "A"), 0.5)),
        reader("three", classify=lambda p: answers({"1": "B"}) if "TURN 0" in p else REFUSE),
    ]
    layers = [letters()]
    results = judged(spelling("AB.BA"), judges=judges, spec=NO_PHASES, extra_layers=layers)
    assert [len(judge.prompts["classify"]) for judge in judges] == [2, 2, 2]
    assert rows(results.layer_frames["letters"], "turn", "label", "voters", "label_source") == [
        (0, "A", 2, "vote"),
        (1, "B", 3, "vote"),
        (3, "B", 2, "tie_break"),
        (4, "A", 2, "vote"),
    ]
    third = results.layer_frames["letters.votes"].query("model == 'mockllm/three'")
    assert rows(third, "status") == ["no_answer", "ok", "no_answer", "refusal"]
    folder = run_folders(project)[0]
    for page in (folder / "audit.html", folder.parents[1] / "audit.html"):
        # Of the 6 pairs of votes, 1 agrees on each of turns 0, 1 and 4.
        assert "Pairwise agreement50%" in words(soup(page)).replace("agreement ", "agreement")
    assert "The vote was tied" in words(soup(folder / "turns/main/0.html").select_one("#t3"))
    assert broken_links(project / "site") == []


def test_neighbours_are_shown_and_the_verifier_reviews_single_turns(judged):
    unsure = reader(
        classify=lambda p: answers(items_in(p), 0.3 if "ITEM 0\nTURN 2" in p else 0.9),
        verify=lambda p: verdict("B" if "ITEM 0" in p else "A", 0.8),
    )
    settings = {"verify": True, "verify_sample": 0, "spec": NO_PHASES}
    results = judged(spelling("AAAAA"), judges=[unsure], extra_layers=[letters(2, 1)], **settings)
    shown = (
        re.findall(r"^(CONTEXT|ITEM).*\nTURN (\d)", p, re.M) for p in unsure.prompts["classify"]
    )
    assert sorted(" ".join(kind[0] + turn for kind, turn in parts) for parts in shown) == [
        "C1 I2 I3 C4",
        "C3 I4",
        "I0 I1 C2",
    ]
    assert len(unsure.prompts["verify"]) == 2
    assert rows(results.layer_frames["letters"], "label", "label_source")[2:4] == [
        ("B", "verifier"),
        ("A", "single_judge"),
    ]


def test_a_layer_can_have_its_own_judge_and_is_never_paid_for_twice(analysed):
    judge = reader()
    layer = letters(judge_models=judge.model, k_rolls=2, verify=False)
    for _ in range(2):
        calls = analysed(spelling("AB"), extra_layers=[layer]).layer_frames["letters.judge_calls"]
    assert (len(judge.prompts["classify"]), rows(calls, "cached")) == (2, [True, True])


def test_a_layer_whose_judges_all_fail_keeps_its_earlier_labels(tmp_path, project):
    log = write_log(tmp_path / "a.eval", spelling("AB"))
    transect(
        log, project=project, extra_layers=[letters(judge_models=reader().model, verify=False)]
    )
    mute = letters(judge_models=Judge("mute", classify=lambda _: "").model)
    with pytest.warns(UserWarning, match="No judge call succeeded"):
        results = transect(log, project=project, extra_layers=[mute])
    assert rows(results.layer_frames["letters"], "label") == ["A", "B"]


def test_a_dry_run_counts_a_layers_calls(tmp_path, project):
    log = write_log(tmp_path / "a.eval", spelling("A" * 25))
    asked = "--layer=activities", "--judge=mockllm/m", "--k-rolls=2", "--dry-run"
    result = cli("analyze", log, "--project", project, *asked)
    assert re.search(r"activities +classify +mockllm/m +6 ", result.output), result.output
    assert not project.exists()


def test_the_scanner_works_in_a_scan_of_the_users_own(tmp_path):
    judge = Judge(classify=lambda p: verdict(re.findall(r"letter (\w)", p)[-1]))

    @scanner(loader=reasoning_turns())
    def letter() -> Scanner[Transcript]:
        return cohort_llm_scanner("Which?", ["A", "B"], judge.model, verify=False, cache=False)

    logs = transcripts_from(write_log(tmp_path / "a.eval", spelling("AB")))
    status = scan([letter()], logs, scans=str(tmp_path), display="none", max_processes=1)
    assert sorted(scan_results_df(status.location).scanners["letter"].value) == ["A", "B"]


def test_activities_label_every_turn_in_each_of_a_specs_vocabularies(judged, project):
    def vocabulary(*letters):
        return [{"label": f"Says {x}", "match": {"text": f"letter {x}"}} for x in letters]

    spec = Spec(
        name="two", extra={"activities": {"one": vocabulary(*"AB"), "Other half": vocabulary("C")}}
    )
    results = judged(spelling("AB.C"), judges=["rules"], spec=spec, extra_layers=["activities"])
    none = "none_of_the_above"
    assert rows(results.turn_tags, "activities_one", "activities_other_half") == [
        ("Says A", none),
        ("Says B", none),
        (none, none),
        (none, "Says C"),
    ]
    page = soup(run_folders(project)[0] / "index.html")
    assert [figure["data-name"] for figure in page.select("[data-spend]")] == ["one", "other half"]
    assert broken_links(project / "site") == []
