import json

import pytest
from playwright.sync_api import expect

from transect_site import transect

from helpers import cli, run_folders, write_log
from judges import SPEC, Judge, spelling


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = tmp_path_factory.mktemp("assessing")
    runs = [spelling("AABB").sample(id="=a", score=1), spelling("CC").sample(id="b", score=0)]
    log = write_log(project / "a.eval", *runs)
    transect(log, SPEC, project=project, all_samples=True, judge_models=Judge().model)
    return project


def address(project, page):
    return (project / "site/families" / page).as_uri()


def test_labels_from_the_view_are_blind_kept_and_read_by_validate(made, page):
    page.goto(address(made, "letters/label.html"))
    page.get_by_label("Your name").fill("A tester")
    page.get_by_label("Sample size").fill("4")
    page.locator("h1").click()
    transcript, seen = page.frame_locator(".frame iframe"), []
    for done in range(4):
        expect(page.locator(".desk [role=status]")).to_contain_text(
            f"{done + 1} of 4; {done} labelled"
        )
        letter = transcript.locator(".turn:target .reply .words").inner_text()[-1]
        expect(transcript.locator(".why, .label")).to_have_count(0)
        seen.append(page.locator("[data-place]").inner_text())
        # The first is given a label that no turn has.
        page.keyboard.press(str("ABC".index(letter) + 1) if done else "4")
    page.reload()
    expect(page.locator(".desk [role=status]")).to_contain_text("4 labelled. All done")
    expect(page.locator("[data-place]")).to_have_text(seen[0])
    with page.expect_download() as saved:
        page.get_by_text("Export CSV").click()
    found = json.loads(cli("validate", saved.value.path(), "--json", "--project", made).stdout)
    assert (len(set(seen)), found["n"], found["accuracy"], found["labeller"]) == (
        4,
        4,
        0.75,
        "A tester",
    )


def test_strips_align_filter_and_open_a_turn(made, page):
    page.goto(address(made, "letters/index.html"))
    expect(page.locator("[data-plot$=turns] .mark-symbol").first).to_be_visible()
    bars = page.locator(".strips .bar")
    short, long = (bar.bounding_box()["width"] for bar in bars.all())
    assert long == pytest.approx(2 * short, abs=1)
    page.locator("[name=align]").select_option("share")
    page.locator("[name=outcome]").select_option("Failure")
    page.reload()
    assert bars.bounding_box()["width"] == pytest.approx(long, abs=1)
    bars.click(position={"x": long * 0.75, "y": 5})
    expect(page.locator(".panel strong")).to_have_text("Turn 1")


def test_two_runs_have_an_address_of_their_own(made, page):
    first, second = (folder.name for folder in run_folders(made))
    page.goto(f"{address(made, 'side-by-side.html')}?a={second}&b={first}")
    expect(page.locator("tr", has_text="Turns in B")).to_have_text("Turns in B02")
    for side in (0, 1):
        expect(page.frame_locator(".sides iframe").nth(side).locator(".lanes svg")).to_be_visible()
    page.locator("[name=b]").select_option(second)
    expect(page.locator(".differs")).to_have_count(0)
    assert page.url.endswith(f"a={second}&b={second}")
