"""Which stored labels a new file replaces, and which `--forget` removes."""

import json
import shutil

import pytest

from transect_site import transect
from transect_site.cli import validate_and_compare
from transect_site.store.disk import Store

from helpers import cli, snapshot, soup, words, write_log
from judges import SPEC, spelling


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keeping")
    for family in ("letters", "others"):
        log = write_log(folder / f"{family}.eval", spelling("AAB").sample(id=family))
        transect(log, SPEC, family=family, project=folder / "project", build=False)
    return folder / "project"


@pytest.fixture
def validate(original, project, tmp_path, monkeypatch):
    """Run the command on a file that labels a turn with each letter, where a dot skips one."""
    shutil.copytree(original, project)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(validate_and_compare, "_build", lambda project: project.root / "site")

    def run(file, *flags, letters=None, sample="letters"):
        if letters:
            rows = (f"{sample},{turn},{x}\n" for turn, x in enumerate(letters) if x != ".")
            (tmp_path / file).parent.mkdir(exist_ok=True)
            (tmp_path / file).write_text("sample_id,turn,label\n" + "".join(rows))
        return cli("validate", file, *flags, "--project", project)

    return run


def stored(project):
    store = Store(project / "store")
    files = map(store.references, store.catalog().references.values())
    return [(kept.by, "".join(label.label for label in kept.labels)) for kept in files]


def test_forgetting_needs_the_labeller_where_several_gave_that_name(validate, project):
    for by, letters in (("Ann", "A"), ("Bo", "B"), ("", "C")):
        validate("labels.csv", f"--labeller={by}", letters=letters)
    refused = validate("labels.csv", "--forget")
    assert (refused.exit_code, "labels-ambiguous" in refused.output) == (1, True)
    assert '"", "Ann", "Bo"' in refused.output
    assert validate("labels.csv", "--forget", "--labeller=Cy").exit_code == 2
    assert len(stored(project)) == 3
    assert "1 label by Ann" in validate("labels.csv", "--forget", "--labeller=ann").output
    validate("labels.csv", "--forget", "--labeller=")
    assert stored(project) == [("Bo", "B")]


def test_two_unsigned_files_of_one_name_are_kept_and_forgotten_apart(validate, project, tmp_path):
    validate("ann/labels.csv", letters="AA")
    assert "also keeps 2 labels" in validate("bo/labels.csv", letters="BB").stderr
    cli("build", "--project", project)
    headings = soup(project / "site/families/letters/audit.html").select(".validity h3")
    assert [words(h).partition("against ")[2] for h in headings] == ["labels.csv", "labels.csv (2)"]
    assert b"ann/labels" not in b"".join(snapshot(project / "site").values())

    assert "labels-ambiguous" in validate("labels.csv", "--forget").output
    assert [validate("bo/labels.csv", "--forget").exit_code for _ in range(2)] == [0, 2]
    assert stored(project) == [("", "AA")]


@pytest.mark.parametrize(
    ("file", "letters", "expected"),
    [
        ("first/labels.csv", ".B", ["B"]),
        ("second/labels.csv", "BBB", ["BBB"]),
        ("second/labels.csv", "..B", ["AA", "B"]),
        ("second/labels.csv", ".BB", ["AA", "BB"]),
    ],
)
def test_only_a_new_edition_replaces_a_labellers_file(validate, project, file, letters, expected):
    validate("first/labels.csv", "--labeller=Ann", letters="AA")
    said = validate(file, "--labeller=Ann", letters=letters).stderr
    assert stored(project) == [("Ann", labels) for labels in expected]
    assert ("This replaces 2 labels by Ann" in said) == (len(expected) == 1)


def test_signing_a_file_afterwards_does_not_count_it_twice(validate, project):
    validate("labels.csv", letters="AA")
    validate("labels.csv", "--labeller=Ann")
    assert stored(project) == [("Ann", "AA")]


def test_labels_for_another_family_replace_nothing(validate, project):
    validate("labels.csv", letters="A")
    validate("labels.csv", letters="B", sample="others")
    assert stored(project) == [("", "A"), ("", "B")]
    validate("labels.csv", "--forget", "--family=letters")
    assert stored(project) == [("", "B")]


def test_labels_stored_without_their_place_are_replaced_and_forgotten(validate, project):
    def drop_places():
        for path in list((project / "store/references").iterdir()):
            fields = json.loads(path.read_text())
            fields.pop("path", None)
            path.write_text(json.dumps(fields))

    validate("first/labels.csv", letters="AA")
    drop_places()
    validate("second/labels.csv", letters="B")
    assert stored(project) == [("", "B")]
    drop_places()
    validate("third/labels.csv", "--forget")
    assert stored(project) == []
