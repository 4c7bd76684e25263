"""A page's download and the `figure` command draw from one description of each chart."""

from xml.etree import ElementTree

import pytest

from transect_site import Band, Layer, TurnChart, transect

from helpers import cli, run_folders, usage, write_log
from judges import SPEC, Judge, spelling

# The widths at which the page's charts are as wide as those of `figure`.
AS_IN_PRINT = ".lanes { width: 1006px } [data-spend] { width: 430px !important }"
LONG_LABELS = [f"A label with a long name, number {n}" for n in range(6)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A run with every kind of lane. Turns 2 to 8 have something in each."""
    project = tmp_path_factory.mktemp("figures")
    lead = spelling("AAA.B").hears("Hurry.", "operator").uses(text="letter B", error="No.")
    first, second = lead.spawns(scout="Find A", digger="Find B")
    first.says("Found.").ends()
    second.says("Found.", usage(900, 40)).ends()
    lead.compacts().says("letter C").says("letter C").says("letter C", usage(50, 5))
    rows = [{"turn": n, "score": n / 4 - 0.5, "kind": x} for n, x in enumerate(LONG_LABELS)]
    lanes = [
        TurnChart("score", title="A score with a long name"),
        TurnChart("score", cumulative=True),
        Band("kind", title="Kinds"),
    ]
    transect(
        write_log(project / "a.eval", lead),
        SPEC,
        project=project,
        judge_models=[Judge("one").model, Judge("two").model],
        extra_layers=[Layer("scores", frame=lambda _: rows, section=lanes)],
    )
    return project


def marks(path):
    """Each group of marks in an SVG, with all that says where and how they are drawn."""
    groups = (g for g in ElementTree.parse(path).iter() if "role-mark" in g.get("class", ""))
    return [[(mark.text, mark.attrib) for mark in group] for group in groups]


def figure(project, out, *flags):
    result = cli("figure", run_folders(project)[0].name, out, *flags, "--project", project)
    assert result.exit_code == 0, result.output
    return marks(out)


def download(project, page, chart, query=""):
    page.goto((run_folders(project)[0] / "index.html").as_uri() + query)
    page.wait_for_selector("[data-drawn]")
    page.add_style_tag(content=AS_IN_PRINT)
    page.evaluate("Transect.timeline.rebuild(), Transect.timeline.drawing")
    with page.expect_download() as started:
        page.locator(chart).get_by_role("button", name="SVG").click()
    return marks(started.value.path())


def texts(groups):
    return {text for group in groups for text, _ in group}


def test_a_timeline_has_the_same_marks_and_legend(project, page, tmp_path):
    drawn = figure(project, tmp_path / "whole.svg")
    assert {"A", "Kinds", "Failed tool call", "Compaction", "Intervention"} <= texts(drawn)
    assert download(project, page, "#timeline-view") == drawn

    names = drawn[-1]
    places = [mark["transform"] for text, mark in names if text in LONG_LABELS]
    rows = [place.split(",")[1] for place in places]
    assert len(set(places)) == 6
    assert [rows.count(row) for row in dict.fromkeys(rows)] == [3, 3], "A long line wraps."


def test_some_of_its_turns_have_the_same_marks(project, page, tmp_path):
    drawn = figure(project, tmp_path / "part.svg", "--turns", "2-8", "--measure", "turn_total")
    saved = download(project, page, "#timeline-view", "?from=1.5&to=8.5&measure=turn_total")
    # The last three groups are the legend, in which `figure` has only what is in view.
    assert saved[:-3] == drawn[:-3]
    assert {"A", "C"} <= texts(drawn[:-3])


def test_a_spend_chart_has_the_same_marks_and_legend(project, page, tmp_path):
    drawn = figure(project, tmp_path / "spend.svg", "--chart", "spend", "--by", "phase")
    assert {"Orchestrator", "Delegated"} <= texts(drawn)
    assert download(project, page, "[data-spend=phase]") == drawn
