import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from transect_site import transect

from helpers import Agent, run_folders, write_log
from judges import SPEC, Judge


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("search")
    lead = Agent().says("The gradient exploded A", thought="Perhaps the learning rate.")
    lead.uses("editor", "saved", path="src/train_loop.py")
    lead.says("梯度爆炸了。学習率を下げる ลดอัตราการเรียนรู้ Größe A").says("The rate of learning B")
    (helper,) = lead.spawns(helper="Look around A")
    helper.uses("bash", "padding\n" * 300 + "<b>gradient</b> is nan", cmd="tail").ends()
    transect(
        write_log(project / "a.eval", lead), SPEC, project=project, judge_models=[Judge().model]
    )
    (project / "content/notes.md").write_text("# Notes\n\nOn the *gradient*.\n")
    transect(write_log(project / "b.eval", Agent().says("Another gradient")), project=project)
    return project


def found(page, project, **query):
    page.goto(f"{(project / 'site/search.html').as_uri()}?{urlencode(query)}")
    expect(page.locator(".search [role=status]")).to_contain_text("result")
    links = page.locator(".results li > a").evaluate_all("all => all.map(a => a.href)")
    places = (link.partition("/turns/")[2] or link.rpartition("/")[2] for link in links)
    return sorted(place.partition("?")[0] + "".join(place.partition("#t")[1:]) for place in places)


def test_words_prefixes_phrases_paths_and_unspaced_scripts(project, page):
    cases = {
        "EXPLODED": [0],
        "explo": [0],
        '"explo"': [],
        "learning rate": [0, 3],
        '"learning rate"': [0],
        "src/train_loop.py": [1],
        "train_loop": [1],
        "loop_train": [],
        "爆炸": [2],
        "炸爆": [],
        "学習率": [2],
        "การเรียนรู้": [2],
        "größe": [2],
        "constructor": [],
    }
    for query, turns in cases.items():
        assert found(page, project, q=query, lane="main") == [f"main/0.html#t{n}" for n in turns], (
            query
        )


def test_filters_and_what_is_searched_besides_turns(project, page):
    main, helper = "main/0.html#t0", "helper-1/0.html#t0"
    assert found(page, project, q="gradient") == [helper, main, main, "notes.html", "rubric.html"]
    assert found(page, project, q="gradient", family="letters") == [helper, main, "rubric.html"]
    assert found(page, project, q="gradient", run=run_folders(project)[0].name) == [main]
    for only in ({"lane": "helper"}, {"tool": "bash"}, {"kind": "result"}):
        assert found(page, project, q="gradient", **only) == [helper]
    expect(page.locator(".results p")).to_contain_text("<b>gradient</b> is nan")
    expect(page.locator(".results mark")).to_have_text("gradient")
    assert found(page, project, q="learning", phase="B") == ["main/0.html#t3"]
    assert found(page, project, q='"About B"') == ["index.html"]
    assert found(page, project, q='"Says C"') == ["rubric.html"]


def test_the_index_loads_only_for_a_search_whose_hits_go_on_the_timeline(project, page):
    asked = []
    page.on(
        "request",
        lambda request: (
            re.search(r"search[./]", request.url.partition("/site/")[2]) and asked.append(1)
        ),
    )
    page.goto((run_folders(project)[1] / "index.html").as_uri())
    expect(page.locator(".lanes svg")).to_be_visible()
    assert not asked
    page.locator(".find input").fill("gradient")
    page.keyboard.press("Enter")
    expect(page.locator(".find [role=status]")).to_have_text("2 hits")
    expect(page.locator("#timeline-view")).to_contain_text("Search hits")
    assert asked


def test_an_index_of_many_shards_finds_a_prefix_that_spans_them(tmp_path, page):
    agent = Agent()
    for turn in range(3):
        agent.says(" ".join(f"word{turn}x{n}" for n in range(12_000)))
    agent.says("aardvark ｚebra 𠀀𠀁 " + "long" * 20)
    transect(write_log(tmp_path / "a.eval", agent), project=tmp_path)
    assert len(list(run_folders(tmp_path)[0].rglob("terms-*.js"))) > 2
    cases = {"word": [0, 1, 2], "word1x11999": [1], "word2": [2], "aaa": [], "word3": []}
    cases |= {query: [3] for query in ("aardvark", "ｚebra", "𠀀𠀁", "long" * 20)}
    for query, turns in cases.items():
        assert found(page, tmp_path, q=query, lane="main") == [
            f"main/0.html#t{n}" for n in turns
        ], query


def test_a_filter_with_nothing_to_choose_is_left_out(tmp_path, page):
    transect(write_log(tmp_path / "a.eval", Agent().uses()), project=tmp_path)
    page.goto((tmp_path / "site/search.html").as_uri() + "?q=ok")
    expect(page.locator("select[name=tool] option")).to_have_count(2)
    expect(page.locator("select[name=tool]")).to_be_visible()
    expect(page.locator("select[name=phase]")).to_be_hidden()


def test_an_index_that_is_made_in_the_background_and_in_batches(tmp_path, page, monkeypatch):
    for name in ("_TEXT_SHARD_CHARACTERS", "_BATCH_CHARACTERS"):
        monkeypatch.setattr(f"transect_site.pages.search.index.{name}", 10)
    agent = Agent()
    for turn in range(12):
        agent.says(f"common{turn % 2} → größe{turn}", thought="→")
    transect(write_log(tmp_path / "a.eval", agent), project=tmp_path)
    for query, turns in {"common1": range(1, 12, 2), "größe1": [1, 10, 11]}.items():
        assert found(page, tmp_path, q=query) == sorted(f"main/0.html#t{n}" for n in turns)
