"""`misread.zip` holds two logs, and the store that the first release made of them.

It was judged by the scripted judge, with a layer `said`. That release left the reasoning out of the
sample `thinks`, and took the two responses of the session `gateway` for one. Never make it again.
"""

import zipfile
from pathlib import Path

import pytest

from transect_site import load, render, transect

from helpers import broken_links, rows, write_log
from judges import SPEC, Judge, spelling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def give_again(tmp_path, project):
    with zipfile.ZipFile(Path(__file__).with_name("misread.zip")) as files:
        files.extractall(tmp_path)
    stored = sorted(rows(load(project).transcript_info, "sample_id", "turns", "turn_total"))
    assert stored == [("gateway", 1, 210), ("plain", 2, 30), ("thinks", 2, 135)]
    fixed = {"project": project, "all_samples": True, "build": False}
    return lambda *spec, **settings: transect(tmp_path / "logs", *spec, **fixed, **settings)


@pytest.mark.slow
def test_numbers_are_corrected_and_labels_that_still_fit_stay(give_again):
    results = give_again()
    found = sorted(rows(results.transcript_info, "sample_id", "turns", "turn_total"))
    assert found == [("gateway", 2, 320), ("plain", 2, 30), ("thinks", 2, 3135)]
    assert sorted(rows(results.phases, "sample_id", "phase", "new_work_tokens")) == [
        ("plain", "A", 15),
        ("plain", "C", 15),
        ("thinks", "A", 3120),
        ("thinks", "B", 15),
    ]
    set_aside = [p.place for p in results.problems if p.code == "judgements-set-aside"]
    assert set_aside == ["gateway.jsonl, sample gateway, epoch 1"]
    assert set(results.layer_frames["said"].sample_id) >= {"plain"}
    assert give_again().phases.equals(results.phases)
    assert broken_links(render(results).parent) == []
    assert "page-failed" not in {problem.code for problem in results.problems}


def test_only_turns_that_were_misread_are_judged_again(give_again):
    judge = Judge()
    results = give_again(SPEC, judge_models=judge.model)
    assert rows(results.phases, "phase") == ["A", "B", "A", "B", "A", "C"]
    (asked,) = judge.prompts["classify"]
    assert "[TASK] Spell." in asked


def test_a_log_that_is_scored_again_keeps_its_labels(tmp_path, project):
    lead, settings = spelling("AB"), {"project": project, "build": False}
    log = write_log(tmp_path / "log.eval", lead.sample(score=0))
    transect(log, SPEC, judge_models=Judge().model, **settings)
    results = transect(write_log(log, lead.sample(score=1)), **settings)
    assert rows(results.transcript_info, "success") == [True]
    assert rows(results.phases, "phase") == ["A", "B"]
