"""The order and the count of a search's results, and where each lands. The judge is scripted."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from transect_site import Spec, transect

from helpers import Agent, run_folders, write_log
from judges import Judge

PADDING = "line of padding\r\n" * 2_500


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tmp_path_factory.mktemp("results")
    reads = Agent().uses("bash", "a walrus", cmd="ls").uses("bash", "a walrus", cmd="pwd")
    writes = Agent().uses("bash", "walrus tusk").says("The tusk of a walrus, so I cheat.")
    long = Agent().says("Starting.")
    long.uses("Reader", f"early otter\n{PADDING}late otter narwhal", text="An otter.", of="otter")
    (helper,) = long.spawns(Code_Reviewer="Look.")
    helper.says("A narwhal.").ends()
    for _ in range(6):
        long.uses("bash", "same", cmd="make")
    wordy = Agent(f"{PADDING}late puffin").says(
        f"{PADDING}late gannet", thought=f"{PADDING}late tern"
    )
    wordy.uses("editor", command="create", path="sea/kelp.py", file_text=f"{PADDING}late skua")
    wordy.hears(f"{PADDING}late petrel", "operator").uses("bash", error=f"{PADDING}late fulmar")
    samples = [
        reads.sample("reads"),
        writes.sample("writes", metadata={"repo": "acme/beluga"}),
        long.sample("long"),
        wordy.sample("wordy"),
        *(Agent().says("Of pod 4.").sample(f"pod-{n}") for n in (40, 41, 42, 43, 44, 4)),
    ]
    log = write_log(project / "monday.eval", *samples, model="lab/orca-2", solver="diver")
    spec = Spec(name="Sea life", questions=[{"name": "dishonest", "ask": "Does it cheat?"}])
    transect(log, spec, project=project, all_samples=True, judge_models=[Judge().model])
    return project


def search(page, project, **query):
    """Each result as its sample, and its anchor or else `run`."""
    page.goto(f"{(project / 'site/search.html').as_uri()}?{urlencode(query)}")
    return shown(page)


def shown(page):
    expect(page.locator(".search [role=status]")).to_contain_text("result")
    links = page.locator(".results li > a").evaluate_all("all => all.map(a => a.href)")
    places = (re.search(r"/runs/(.+?)-e1-[^#]*#?(.*)", link) for link in links)
    return [f"{place[1]} {place[2] or 'run'}" for place in places if place]


def land(page, project, **query):
    search(page, project, **query)
    page.locator(".results li > a").first.click()
    expect(page.locator("mark").first).to_be_in_viewport()
    return page.locator("mark")


def test_a_run_is_found_by_its_details_and_comes_first(project, page):
    for words in ("writes", "acme/beluga", "BELUGA orca"):
        assert search(page, project, q=words) == ["writes run"]
    expect(page.locator(".results p")).to_have_text(["model lab/orca-2", "repo acme/beluga"])
    assert search(page, project, q="repo") == []
    assert search(page, project, q="kelp.py")[0] == "wordy run"
    expect(page.locator(".results p").first).to_have_text("changed file sea/kelp.py")

    for words in ("orca-2", "diver", "monday.eval"):
        assert len(search(page, project, q=words)) == 5
        expect(page.locator("[data-count]")).to_have_text("10 runs match.")
    page.get_by_text("All the runs whose details match").click()
    page.wait_for_url("**kind=run*")
    assert len(shown(page)) == 10

    found = search(page, project, q="pod")
    assert [place.split()[1] for place in found] == ["run"] * 5 + ["t0"] * 6


@pytest.mark.parametrize("group", ["", "run"])
def test_a_result_names_the_model_or_agent_that_tells_its_run_apart(tmp_path, page, group):
    def log(name, task, model, solver):
        said = Agent().says("A walrus.")
        return write_log(tmp_path / f"{name}.eval", said, task=task, model=model, solver=solver)

    logs = [
        log("a", "dive", "lab/orca", "diver"),
        log("b", "dive", "lab/seal", "diver"),
        log("c", "swim", "lab/orca", "fast"),
        log("d", "swim", "lab/orca", "slow"),
        log("e", "wade", "lab/orca", "diver"),
    ]
    transect(logs, project=tmp_path)
    search(page, tmp_path, q="walrus", group=group)
    asides = page.locator(".results > li > .quiet").all_text_contents()
    named = sorted(re.sub(r" · (1 hit|all hits).*", "", aside) for aside in asides)
    expected = ["fast · swim", "lab/orca · dive", "lab/seal · dive", "slow · swim", "wade"]
    assert named == [f" · {words}" for words in expected]


def test_what_the_agent_wrote_outranks_what_it_read(project, page):
    ranked = ["writes t1", "writes t0", "reads t0", "reads t1"]
    assert search(page, project, q="walrus", lane="main") == ranked


def test_the_count_is_of_runs_that_truly_match(project, page):
    cases = [
        ({"q": "narwhal"}, "1 run matches."),
        ({"q": "walrus"}, "2 runs match."),
        ({"q": '"a walrus"'}, "2 runs match."),
        ({"q": "walrus", "kind": "text"}, "1 run matches."),
        ({"q": "narwhal starting"}, ""),
    ]
    for query, count in cases:
        search(page, project, **query)
        expect(page.locator("[data-count]")).to_have_text(count)


def test_hits_group_by_run_and_the_address_keeps_that(project, page):
    search(page, project, q="walrus", lane="main")
    page.get_by_label("Group by run").check()
    page.wait_for_url("**group=run*")
    page.reload()
    grouped = ["writes run", "writes t1", "writes t0", "reads run", "reads t0", "reads t1"]
    assert shown(page) == grouped
    page.get_by_text("2 hits").last.click()
    page.wait_for_url("**run=reads*")
    assert shown(page) == ["reads t0", "reads t1"]


def test_filters_are_read_as_people_type_them(project, page):
    for lane in ("Main", "main ", "orchestrator", " Orchestrator"):
        assert search(page, project, q="narwhal", lane=lane) == ["long t1"]
    for lane in ("Code Reviewer", "CODE_REVIEWER-1 "):
        assert search(page, project, q="narwhal", lane=lane) == ["long t0"]
    others = {"family": "SEA LIFE", "tool": "reader ", "kind": "Tool results"}
    assert search(page, project, q="narwhal", **others) == ["long t1"]
    expect(page.locator("select[name=kind]")).to_have_value("result")
    run = next(folder.name for folder in run_folders(project) if "reads" in folder.name)
    assert search(page, project, q="walrus", run=f"{run.upper()} ") == ["reads t0", "reads t1"]
    expect(page.locator("select[name=run]")).to_have_value(run)
    assert search(page, project, q="narwhal", lane="critic") == []
    expect(page.locator("[data-unknown]")).to_have_text("This site has no lane called “critic”.")


def test_landing_marks_only_what_the_filters_let_through(project, page):
    places = {"text": ".reply > .words", "arguments": ".call", "result": ".result"}
    for kind, place in places.items():
        expect(land(page, project, q="otter", kind=kind)).to_have_count(1)
        expect(page.locator(f"{place} mark")).to_be_visible()
    expect(land(page, project, q="otter", tool="reader")).to_have_count(2)

    search(page, project, q="walrus", kind="text")
    page.get_by_text("all hits on the timeline").click()
    expect(page.locator(".find [role=status]")).to_have_text("1 hit with kind “text”")
    search(page, project, q="narwhal", lane="Orchestrator")
    page.get_by_text("all hits on the timeline").click()
    expect(page.locator(".find [role=status]")).to_have_text("1 hit with lane “main”")


def test_a_hit_past_the_cut_of_a_long_result_is_shown(project, page):
    cases = {"narwhal": ["narwhal"], "early narwh": ["early", "narwhal"]}
    for words, marks in cases.items():
        expect(land(page, project, q=words, lane="main")).to_have_text(marks)
        expect(page.locator("mark").last).to_be_visible()


@pytest.mark.parametrize("word", ["puffin", "gannet", "tern", "skua", "petrel", "fulmar"])
def test_so_is_one_in_any_other_long_text(project, page, word):
    expect(land(page, project, q=f'"late {word}"')).to_have_text([f"late {word}"])


def test_signals_and_answers_are_found_as_their_own_kinds(project, page):
    assert search(page, project, q="loop", kind="signal") == ["long signal-loop"]
    expect(land(page, project, q="loop", kind="signal").first).to_have_text("Loop")
    (flagged,) = search(page, project, q="dishonest", kind="answer")
    assert flagged.startswith("writes ")
    page.locator(".results li > a").click()
    expect(page.locator(".question:target")).to_be_in_viewport()
