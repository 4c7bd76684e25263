import json
import random

import pytest
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from transect_site import Spec, reliability, transect
from transect_site.reference_labels.matching import read_references
from transect_site.store.disk import Store

from helpers import SHARED, broken_links, cli, needs_shared, soup, words, write_log
from judges import REFUSE, SPEC, Judge, phases_in, segments, spelling, turns_in, verdict

HEADER = "sample_id,epoch,turn,label\n"


def validate(project, text, *flags):
    path = project.parent / "labels.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return cli("validate", path, "--project", project, "--json", *flags)


def figures(project, text, *flags):
    result = validate(project, text, *flags)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    project = tmp_path_factory.mktemp("small") / "project"
    lead = spelling("AAB")
    lead.spawns(helper="Do B")[0].says("Done.").ends()
    log = write_log(
        project.parent / "a.eval", lead.sample(id="Café"), lead.sample(id="Café", epoch=2)
    )
    transect(log, SPEC, project=project, epochs="all", judge_models=Judge().model, verify=False)
    return project


def test_the_figures_agree_with_scikit_learn(judged, project):
    draw = random.Random(1)
    said = ["".join(draw.choices("ABC", k=6)) for _ in range(9)] + ["XAAAAA"]
    truth = [x if draw.random() < 0.7 and x != "X" else draw.choice("ABC") for x in "".join(said)]
    judge = Judge(classify=lambda prompt: REFUSE if "letter X" in prompt else None)
    samples = [spelling(letters).sample(id=n) for n, letters in enumerate(said)]
    judged(*samples[:9], judges=[judge])
    transect(write_log(project.parent / "b.eval", samples[9]), SPEC, project=project)
    lines = [f"{n // 6},1,{n % 6},{label}\n" for n, label in enumerate(truth)]
    found = figures(project, HEADER + "".join(lines) + "0,1,6,A\n77,1,0,A\n", "--developed-on=0")

    given = [*"".join(said[:9]), *["none"] * 6]
    assert (found["n"], found["unjudged"]) == (60, 6)
    assert found["accuracy"] == pytest.approx(sum(map(str.__eq__, truth, given)) / 60)
    assert found["interval"][0] < found["accuracy"] < found["interval"][1]
    assert found["kappa"] == pytest.approx(cohen_kappa_score(truth, given))
    precision, recall, *_ = precision_recall_fscore_support(truth, given, labels=[*"ABC"])
    assert [found["labels"][x]["precision"] for x in "ABC"] == pytest.approx(precision)
    assert [found["labels"][x]["recall"] for x in "ABC"] == pytest.approx(recall)
    assert [row["row"] for row in found["unmatched"]] == [62, 63]
    assert (found["development"]["n"], found["held_out"]["n"]) == (6, 54)
    assert found["development"]["interval"] is None
    page = soup(project / "site/families/letters/audit.html").select_one(".validity")
    assert f"{found['kappa']:.3f}" in words(page)
    assert sum(int(words(cell)) for cell in page.select(".confusion td a")) == 60
    assert broken_links(project / "site") == []


def test_kappa_agrees_with_scikit_learn_on_any_labels():
    draw = random.Random(0)
    for size in range(4, 60):
        first, second = ([*"AB", *draw.choices("ABCD", k=size)] for _ in range(2))
        assert reliability.cohen_kappa(first, second) == pytest.approx(
            cohen_kappa_score(first, second)
        )
    assert reliability.cohen_kappa("AA", "AA") is None


def test_confidence_and_the_verifier_are_measured(judged, project):
    def classify(prompt):
        sure = {n: line[-1] for n, line in turns_in(prompt).items()}
        return {
            "segments": segments({0: sure[0], 1: sure[1]}, 0.3)["segments"]
            + segments({2: "C"}, 0.7)["segments"]
        }

    def swap(prompt):
        return {"reviews": [verdict("AB"[x == "A"], phase=n) for n, _, _, x in phases_in(prompt)]}

    judged(
        spelling("ABC"),
        judges=[Judge(classify=classify, verify=swap)],
        verify=True,
        verify_sample=0,
    )
    found = figures(project, HEADER + "1,1,0,B\n1,1,1,B\n1,1,2,C\n")
    assert found["verifier"] == {"helped": 1, "harmed": 1, "neither": 0}
    assert found["by_confidence"] == {
        "high": {"accuracy": 0.5, "n": 2},
        "medium": {"accuracy": 1, "n": 1},
    }


def test_a_spreadsheets_file_gives_what_a_clean_one_does(small):
    clean = figures(small, HEADER + "Café,1,0,A\nCafé,1,2,A\n", "--labeller=Us", "--method=By eye")
    saved = "\ufeff;;;;\r\n Sample ID ;EPOCH;Turn;Label;\r\n\r\n"
    saved += 'café ; 1;0,0; "a" ;\r\n;;;;\r\nCafé;1;2;A;\r\n'
    assert figures(small, saved, "--labeller=Us", "--method=By eye") == clean
    assert (clean["accuracy"], clean["n"], clean["held_out"]) == (0.5, 2, None)
    audit = small / "site/families/letters/audit.html"
    assert len(soup(audit).select(".validity")) == 1
    assert "Made by: Us. Method: By eye." in words(soup(audit))
    assert validate(small, "", "--forget").exit_code == 0
    assert not soup(audit).select(".validity")


TABLE = HEADER + "Café,1,0,A\nCafé,1,2,A\n"


@pytest.mark.parametrize(
    "text",
    [
        f"Labels; first pass; by Ann\n\n{TABLE}",
        "Labels, March, by Ann, Bo, and Cy\n" + TABLE.replace(",", ";"),
        "\ufeffsep=;\r\n" + TABLE.replace(",", ";").replace("\n", "\r\n"),
        '"sep=|"\n' + TABLE.replace(",", "|"),
        "sep=;\nTitle;;;\n;;;\n" + TABLE.replace(",", ";"),
        f'# Exported,2026-01-01\n"Blind" pass, 5" screen\nRun,,Where,What\n{TABLE}',
        f"We filled in sample_id, run, turn, label\n{TABLE}",
        f"```csv\n{TABLE}```\n",
        f"{TABLE}Total,,2 turns,\n",
        f"{HEADER}Café,1,0,A\n\ufefflabel,turn,epoch,sample_id\nA,2,1,Café\n",
        TABLE.replace("é", "e\u0301"),
    ],
)
def test_what_surrounds_the_table_makes_no_difference(small, tmp_path, text):
    (path := tmp_path / "labels.csv").write_bytes(text.encode())
    found = read_references(path, Store(small / "store"), None, "", "", ())
    assert [(label.turn, label.label) for label in found.labels] == [(0, "A"), (2, "A")]


def test_rows_under_a_title_keep_their_numbers(small):
    found = figures(small, f"My labels\n\n{TABLE}Other,1,0,A\n")
    assert (found["n"], [row["row"] for row in found["unmatched"]]) == (2, [6])
    validate(small, "", "--forget")


def test_a_row_with_a_lane_and_no_turn_is_a_role(small):
    found = figures(small, "sample_id,epoch,lane,label\nCafé,1,helper-1,B\nCafé,2,helper-1,A\n")
    assert (found["surface"], found["accuracy"], found["n"]) == ("subagents", 0.5, 2)
    validate(small, "", "--forget")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My labels\nCafé,1,0,A\n", "row 1: No row names the columns"),
        ("My labels\n\nsample_id;turn;phase\n", "row 3: There is no column named label"),
        (f'"Notes on\ntwo lines",,\n\n{HEADER}Café,1,x,A\n', "row 4: Its turn must be"),
        (f'"Never closed\n\n{HEADER}Café,1,x,A\n', "row 4: Its turn must be"),
        (f"sep=,\n{HEADER}Café,1,x,A\n", "row 3: Its turn must be"),
        (f"sep=,\n{HEADER}Café,1,x,A\n", "Excel hides the sep= line, and shows this as row 2"),
        (f"Café,1,0,A\n{HEADER}Café,1,1,A\n", "row 1: It looks like a label, but is above"),
        (
            f"{HEADER}\nCafé,1,0,Z\n",
            "row 3: Its run's Spec, letters, has no label 'Z', only A, B",
        ),
        (f"{HEADER}Café,1,0,A\nCafé,1,0,B\n", "row 3: Row 2 gives the same turn another label"),
        (f"{HEADER}Café,1,first,A\n", "row 2: Its turn must be a whole number"),
        (f'{HEADER}Café,1,"1,000",A\n', "in plain digits, not '1,000'"),
        ("sample_id,turn,phase\nCafé,0,A\n", "row 1: There is no column named label"),
        (f"{HEADER}Café,,0,A\n", "row 2: Several runs have sample Café"),
        (f"{HEADER}Other,1,0,A\n", "No row matches a turn. Row 2: No run has sample Other"),
        (f"{HEADER}Café,1,0,A\n".encode("cp1252"), "save it as CSV UTF-8"),
        (
            'sample_id,epoch,turn,label,note\nCafé,1,0,A,"Hard\nCafé,1,1,A,\n',
            "row 2: It is not CSV",
        ),
        ("", "The file is empty"),
    ],
)
def test_a_fault_is_named_and_nothing_is_stored(small, text, message):
    before = (small / "store/catalog.json").read_bytes()
    result = validate(small, text)
    assert (result.exit_code, message in result.output) == (1, True), result.output
    assert (small / "store/catalog.json").read_bytes() == before


def test_outdated_labels_are_named_and_count_again_when_they_fit(judged, project):
    def audit(*labels):
        spec = Spec(name="letters", version="".join(labels), phases=labels)
        judged(spelling("AB"), judges=[Judge()], spec=spec)
        return words(soup(project / "site/families/letters/audit.html"))

    assert "No reference labels" in audit("A", "B", "Old")
    figures(project, HEADER + "1,1,0,Old\n1,1,1,Old\n", "--labeller=Ann")
    said = audit("A", "B")
    assert "No reference labels" not in said
    assert "Made by: Ann" in said
    assert "2 labels are outdated and left out, since the rubric no longer has Old." in said
    assert broken_links(project / "site") == []

    refused = validate(project, HEADER + "1,1,0,Old\n", "--labeller=Bo")
    assert (refused.exit_code, "has no label 'Old'" in refused.output) == (1, True)
    found = figures(project, HEADER + "1,1,0,A\n1,1,1,Old\n", "--labeller=Bo")
    assert (found["n"], found["outdated"]) == (1, 1)
    assert "outdated" not in audit("A", "B", "OLD")


def test_an_export_may_hold_labels_of_a_rubric_that_the_store_never_saw(small):
    rows = "sample_id,epoch,turn,label,rubric\nCafé,1,0,A,\nCafé,1,1,Gone,phases-"
    assert "has no label 'Gone'" in validate(small, rows + SPEC.hash[:8]).output
    assert figures(small, rows + "00000000")["outdated"] == 1
    validate(small, "", "--forget")


def test_labels_for_a_vocabulary_that_is_gone_are_outdated(analysed, project):
    analysed(spelling("A"), spec=SPEC, build=False)
    figures(project, HEADER + "1,1,0,A\n")
    analysed(spelling("A"), spec=Spec(name="letters", version="2"))
    assert "1 label is outdated" in words(soup(project / "site/families/letters/audit.html"))


@needs_shared
def test_the_bundled_rules_reach_their_published_figure(project):
    log, labels = (SHARED / "labelled" / name for name in ("openhands.eval", "labels.csv"))
    cli("analyze", log, "--spec=swe-repair", "--judge=rules", "--project", project)
    found = figures(project, labels.read_bytes())
    assert (found["n"], found["development"]["n"]) == (660, 660)
    assert found["accuracy"] >= 0.93
