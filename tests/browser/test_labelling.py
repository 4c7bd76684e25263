"""Nothing that was labelled in a browser is lost, hidden or credited to someone else."""

import csv
import json
import shutil

import pytest
from playwright.sync_api import expect

from transect_site import Spec, transect

from helpers import cli, run_folders, write_log
from judges import SPEC, spelling

REVISED = SPEC.model_copy(update={"version": "2", "phases": SPEC.phases[::2]})


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """One project's site at each stage of its life, and the project itself."""
    folder = tmp_path_factory.mktemp("labelling")
    project = folder / "project"
    lead = spelling("AAB")
    lead.spawns(helper="Say A")[0].says("letter A").ends()
    logs = [write_log(folder / "a.eval", lead.sample(id="a"))]
    transect(logs, SPEC, project=project)
    shutil.copytree(project / "site", folder / "first")
    transect(logs, Spec(name="letters", version="0"), project=project)
    shutil.copytree(project / "site", folder / "bare")
    # The Spec of a revision need not have the family's old name.
    transect(logs, REVISED, family="renamed", project=project)
    shutil.copytree(project / "site", folder / "renamed")
    logs.append(write_log(folder / "b.eval", spelling("C").sample(id="b")))
    transect(logs, REVISED, project=project, all_samples=True)
    shutil.copytree(project / "site", folder / "revised")
    assert cli("release", "1.0", "--project", project).exit_code == 0
    shutil.copytree(project / "releases", folder / "released")
    return folder


@pytest.fixture
def visit(built, tmp_path, page):
    """Put a stage of the site in a folder, and open its labelling page."""

    def go(stage="first", at="mine/site", family="families/letters"):
        page.goto("about:blank")  # A frame may still be loading the files that are replaced.
        shutil.rmtree(tmp_path / at, ignore_errors=True)
        shutil.copytree(built / stage, tmp_path / at)
        page.goto((tmp_path / at / family / "label.html").as_uri())

    return go


def enter(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def label(page, keys):
    for key in keys:
        page.keyboard.press(key)


def expect_labelled(page, number):
    expect(page.locator(".desk [role=status]")).to_contain_text(f"; {number} labelled")


def download(page, button=None):
    with page.expect_download() as saved:
        (button or page.get_by_text("Export CSV")).click()
    return saved.value.path()


def exported(page, button=None):
    rows = csv.DictReader(download(page, button).read_text(encoding="utf-8-sig").splitlines())
    return sorted((row["labeller"], row["label"]) for row in rows)


def other(page, text, action):
    return page.locator(".others tr", has_text=text).get_by_role("button", name=action)


def test_labels_outlast_a_revision_new_runs_and_a_release(built, visit, page):
    visit()
    enter(page, "Ann")
    label(page, "123")
    everything = [("Ann", "A"), ("Ann", "B"), ("Ann", "C")]
    for stage in (
        ("renamed", "mine/site", "families/renamed"),
        ("released", "mine/releases", "1.0/families/letters"),
        ("revised",),
    ):
        visit(*stage)
        expect_labelled(page, 2)
        assert exported(page) == everything
    expect(page.locator(".summary")).to_contain_text("1 of them in a category that is gone")
    result = cli("validate", download(page), "--json", "--project", built / "project")
    found = json.loads(result.stdout)
    assert (found["n"], found["outdated"], found["labeller"]) == (2, 1, "Ann")

    while "the label B" not in page.locator("[data-earlier]").inner_text():
        assert "5 of 5" not in page.locator(".desk [role=status]").inner_text()
        page.keyboard.press("ArrowRight")
    label(page, "1")
    assert exported(page) == [("Ann", "A"), ("Ann", "A"), ("Ann", "C")]
    assert exported(page, other(page, "No longer in use", "Export")) == [("Ann", "B")]
    visit()
    assert exported(page) == everything
    visit("bare")
    assert exported(page, other(page, f"phases-{SPEC.hash[:8]}", "Export")) == everything


def test_two_people_on_one_computer_each_export_their_own(visit, page):
    visit()
    enter(page, "Ann")
    label(page, "111")
    page.get_by_label("Your name").fill("Bo")
    expect_labelled(page, 0)
    page.locator(".choices button").nth(1).click()
    assert exported(page) == [("Bo", "B")]
    assert exported(page, other(page, "Ann", "Export")) == [("Ann", "A")] * 3
    page.reload()
    enter(page, " ann")
    expect_labelled(page, 3)


def test_a_name_given_late_takes_only_what_is_its_own(visit, page):
    visit()
    expect_labelled(page, 0)
    label(page, "11")
    enter(page, "Ann")
    assert exported(page) == [("Ann", "A")] * 2
    page.get_by_text("Not mine").click()
    expect_labelled(page, 0)
    enter(page, "")
    assert exported(page) == [("", "A")] * 2
    enter(page, "Bo")
    assert exported(page) == []
    other(page, "No name", "These are mine").click()
    assert exported(page) == [("Bo", "A")] * 2


def test_a_project_elsewhere_starts_empty_but_can_take_labels_over(visit, page):
    visit()
    enter(page, "Ann")
    label(page, "12")
    visit(at="theirs/site")
    expect(page.get_by_label("Your name")).to_have_value("")
    assert exported(page) == []
    other(page, "/mine/", "These are mine").click()
    expect(page.locator(".others")).to_be_hidden()
    label(page, "3")
    assert exported(page) == [("Ann", "A"), ("Ann", "B"), ("Ann", "C")]
    visit()
    assert exported(page) == [("Ann", "A"), ("Ann", "B")]


def test_what_an_earlier_version_kept_by_family_opens_whole(built, visit, page):
    run, rubric = run_folders(built / "project")[0].name, f"phases-{SPEC.hash[:8]}"
    old = {
        "fields": {"labeller": "Ann", "seed": "7", "size": "9", "task": rubric},
        "labels": {
            rubric: {f"{run}/main/0": ["A", 7], f"{run}/main/3": ["C", 7], "x/main/1": ["B", 7]},
            "phases-00000000": {f"{run}/main/0": ["Gone", 0]},
        },
    }
    visit(at="any/site")
    page.evaluate("old => localStorage.setItem('transect-labels/letters', old)", json.dumps(old))
    visit()
    expect(page.get_by_label("Seed")).to_have_value("7")
    expect_labelled(page, 2)
    assert exported(page) == [("Ann", "A"), ("Ann", "C")]
    assert exported(page, other(page, "phases-00000000", "Export")) == [("Ann", "Gone")]
    assert exported(page, other(page, "Not recorded", "Export")) == [("Ann", "B")]

    label(page, ["ArrowLeft"] * 3 + ["Backspace", "ArrowRight"] * 4)
    page.reload()
    expect_labelled(page, 0)
    assert json.loads(page.evaluate("localStorage['transect-labels/letters']")) == old


def test_roles_and_phases_are_exported_apart_even_with_no_storage(visit, page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('Full'); }")
    visit()
    label(page, "1")
    page.get_by_role("combobox", name="Rubric").select_option(index=1)
    label(page, "2")
    expect(page.locator("[data-unsaved]")).to_be_visible()
    (role,) = csv.DictReader(download(page).read_text(encoding="utf-8-sig").splitlines())
    assert (role["lane"], role["turn"], role["label"]) == ("helper-1", "", "B")
    assert exported(page, other(page, "Phases", "Export")) == [("", "A")]


def test_a_labels_key_is_not_typed_into_a_field(visit, page):
    page.clock.install()
    visit()
    name = page.get_by_label("Your name")
    name.press_sequentially("Rater ")
    page.clock.fast_forward(5000)
    page.keyboard.type("12")
    expect_labelled(page, 0)
    page.clock.fast_forward(5000)
    label(page, "1")
    expect_labelled(page, 1)
    page.get_by_label("Sample size").fill("4")
    label(page, ["Enter", "2"])
    page.get_by_role("combobox", name="Rubric").focus()
    label(page, "3")
    expect(name).to_have_value("Rater 12")
    expect(page.get_by_label("Sample size")).to_have_value("4")
    assert exported(page) == [("Rater 12", x) for x in "ABC"]
