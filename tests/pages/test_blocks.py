"""What is gathered from many runs is kept in blocks, which must never change what a site says."""

import shutil

import pandas as pd
import pytest

from transect_site import Layer, render, transect

from helpers import Agent, cli, files_in, run_folders, snapshot, write_log

COSTS = Layer("costs", frame=pd.DataFrame({"item": ["disk", "cpu"], "price": [1, 2]}))


def add(project, *names, **settings):
    samples = [Agent().says(f"About topic{name}.").uses().sample(name) for name in names]
    log = write_log(project / f"{names[0]}.eval", *samples)
    return transect(log, project=project, all_samples=True, extra_layers=[COSTS], **settings)


def blocks(project):
    return set(files_in(project / "content", "**/.blocks/*"))


def site_made_anew(project, monkeypatch):
    monkeypatch.setattr("transect_site.pages.blocks._RUNS_IN_A_BLOCK", 2**32)
    for folder in ("site", "content/families"):
        shutil.rmtree(project / folder)
    assert cli("build", "--project", project).exit_code == 0
    assert len(blocks(project)) == 2
    return snapshot(project / "site")


@pytest.fixture
def sweep(project, monkeypatch):
    monkeypatch.setattr("transect_site.pages.blocks._RUNS_IN_A_BLOCK", 2)
    add(project, *"abcdfghi")
    assert len(blocks(project)) > 4
    return project


def test_a_new_run_changes_one_block_and_the_site_is_as_if_made_anew(sweep, monkeypatch):
    before = blocks(sweep)
    add(sweep, "e")
    # The downloads and the search index each have their own.
    assert len(before - blocks(sweep)) <= 2
    data = sweep / "site/families/demo/data"
    assert list(pd.read_csv(data / "tool_calls.csv")["sample_id"]) == list("abcdefghi")
    assert list(pd.read_csv(data / "costs.csv")["item"]) == ["disk", "cpu"]
    assert not list((sweep / "site").rglob(".blocks"))
    assert snapshot(sweep / "site") == site_made_anew(sweep, monkeypatch)


def test_no_block_outlives_what_it_was_made_from(sweep, monkeypatch):
    assert cli("remove", run_folders(sweep)[0].name, "--yes", "--project", sweep).exit_code == 0
    (sweep / "runs.csv").write_text("sample_id,title\nd,A better title\n")
    results = add(sweep, "e", build=False)
    before = blocks(sweep)
    render(results, redact=["topic[bh]"])
    assert before.isdisjoint(blocks(sweep))
    (sweep / "runs.csv").write_text("sample_id,title\nc,Another title\n")
    render(results)
    assert snapshot(sweep / "site") == site_made_anew(sweep, monkeypatch)
