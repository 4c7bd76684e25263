import altair as alt
import pytest
from playwright.sync_api import expect

from transect_site import Component, Layer, Marks, Table, TurnChart, transect

from helpers import run_folders, write_log
from judges import SPEC, Judge, spelling


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    def chart(context):
        return alt.Chart(context.frame).mark_bar().encode(x="turn:O", y="score")

    project = tmp_path_factory.mktemp("layers")
    found = [{"turn": 1, "score": 0.25, "kind": "low"}, {"turn": 9, "score": 0.5, "kind": "high"}]
    section = [TurnChart("score"), Marks(label="kind"), Component(chart, title="Scores")]
    layer = Layer("scores", frame=lambda _: found, section=section, tags=["kind"])
    empty = Layer("empty", frame=lambda _: [], section=[Component(chart), Table()])
    log = write_log(project / "a.eval", spelling("AAAABBBBCCAA"))
    transect(log, SPEC, project=project, judge_models=Judge().model, extra_layers=[layer, empty])
    return (run_folders(project)[0] / "index.html").as_uri()


def test_a_layers_lanes_share_the_cursor_and_the_zoom(address, page):
    page.goto(f"{address}?from=-0.5&to=3.5")
    expect(page.locator(".lanes .mark-symbol path")).to_have_count(1)
    page.locator(".lanes").focus()
    for key in ("Home", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".readout")).to_contain_text("Turn 1 · Scores 0.25")
    page.keyboard.press("0")
    expect(page.locator(".lanes .mark-symbol path")).to_have_count(2)


def test_tags_filter_cards_and_a_chart_opens_its_turns(address, page):
    page.goto(address)
    page.locator("[data-filter=tag]").select_option("high")
    expect(page.locator(".card:visible h3")).to_have_text(["About C"])
    figure = page.locator("[data-component^=scores]")
    figure.locator(".mark-rect path").last.click()
    expect(page.locator(".panel strong")).to_have_text("Turn 9")
    with page.expect_download() as saved:
        figure.get_by_text("CSV").click()
    assert '9,0.5,"high"' in saved.value.path().read_text(encoding="utf-8")
    with page.expect_download() as saved:
        figure.get_by_text("SVG").click()
    assert "Scores" in saved.value.path().read_text(encoding="utf-8")


def test_a_chart_of_no_rows_is_left_out(address, page):
    page.goto(address)
    expect(page.locator("#layer-empty + div")).to_contain_text("found no rows")
    expect(page.locator("[data-component^=empty]")).to_have_count(0)
