"""`list`, `remove` and `prune`."""

import base64
import re
import shutil
import signal
import subprocess
import sys
import zipfile
import zlib

import pytest
import zstandard
from click.testing import CliRunner
from inspect_scout import scan_list, scan_results_df
from pyarrow import parquet

from transect_site import Spec, load, transect
from transect_site.cli import main

from faults import exit_code, start
from helpers import (
    REPOSITORY,
    Agent,
    broken_links,
    cli,
    files_in,
    rows,
    snapshot,
    soup,
    words,
    write_log,
)
from judges import SPEC, Judge, verdict


def saying(word, id, epoch=1):
    return Agent().says(f"{word} A").says(f"{word} B").sample(id=id, epoch=epoch)


def scripted(name="judge"):
    """A judge that also answers a layer's question."""

    def classify(prompt):
        items = re.findall(r"^ITEM (\d+)", prompt, re.MULTILINE)
        return {"answers": [verdict("A", item=n) for n in items]} if items else None

    return Judge(name, classify=classify)


def analyse(project, log, judge=None, spec=SPEC, **settings):
    if judge:
        settings = {"judge_models": [judge.model], "verify": False, "narrate": False, **settings}
    settings = {"all_samples": True, "epochs": "all", "build": False, **settings}
    return list(transect(log, spec, project=project, **settings).transcript_info.run)


def run(project, *arguments, code=0):
    result = cli(*arguments, "--project", project)
    assert result.exit_code == code, result.output
    return result.output


def unpacked(file):
    data = file.read_bytes()
    if file.suffix == ".zst":
        return zstandard.decompress(data)
    if file.suffix == ".parquet":
        return str(parquet.ParquetFile(file).read().to_pydict()).encode()
    if search_data := re.fullmatch(rb'Transect\.searchData\("(.*)"\);\s*', data):
        return zlib.decompress(base64.b64decode(search_data[1]))
    return data


def holding(project, word):
    """The folders, two deep, in which a file or its name has a word."""
    files = {file.relative_to(project): unpacked(file) for file in files_in(project)}
    found = (path for path, data in files.items() if word in str(path) or word.encode() in data)
    return {"/".join(path.parent.parts[:2]) for path in found}


def scanned_samples(project):
    """What Scout finds in each scan, and what `load` does."""
    found = []
    for scan in sorted(scan_list(str(project / "store/scans")), key=lambda s: s.spec.timestamp):
        frames = scan_results_df(scan.location).scanners
        of_scout = {sample for frame in frames.values() for sample in frame.transcript_task_id}
        for name, frame in frames.items():
            assert scan.summary.scanners[name].scans == frame.transcript_id.nunique()
        results = load(project / "store/scans" / scan.location.rpartition("/")[2])
        for name in results.transcript_info.run:
            assert results.run(name).turns
        found.append((sorted(map(str, of_scout)), rows(results.transcript_info, "sample_id")))
    return found


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "a.eval", saying("quokka", "one"), saying("wombat", "two"))


def test_list_names_each_run_on_a_line_without_inspect(tmp_path, project, log):
    first, _ = analyse(project, log, scripted())
    (other,) = analyse(project, write_log(tmp_path / "b.eval", saying("x", "a\nb", 2)), spec=None)
    command = [sys.executable, "-X", "importtime", "-m", "transect_site", "list"]
    listed = subprocess.run([*command, "--project", project], capture_output=True, text=True)
    lines = [" ".join(line.split()) for line in listed.stdout.splitlines()]
    assert lines[:5] == [
        "demo: 1 run",
        "Run Sample Epoch Model Judges Log",
        f"{other} a b 2 lab/m - b.eval",
        "letters: 2 runs",
        "Run Sample Epoch Model Judges Log",
    ]
    assert lines[5] == f"{first} one 1 lab/m mockllm/judge a.eval"
    assert "transect_site.store.door" in listed.stderr
    assert not re.search(r"\binspect_(ai|scout)\b", listed.stderr)
    assert other not in run(project, "list", "Letters")
    assert "The project has demo, letters" in run(project, "list", "nope", code=1)
    assert "[no-project]" in run(tmp_path / "nowhere", "list", code=1)


def test_no_word_of_a_removed_run_remains(tmp_path, project, log):
    judge = scripted()
    gone, kept = analyse(project, log, judge, extra_layers=["activities"])
    analyse(project, log, scripted("other"), diagnostic=True)
    labels = tmp_path / "labels.csv"
    labels.write_text("sample_id,epoch,turn,label\none,1,0,A\ntwo,1,0,A\n")
    run(project, "validate", labels)
    shutil.copytree(next((project / "store/scans").iterdir()), project / "store/.scan-draft")
    references = snapshot(project / "store/references")
    everywhere = {"store/runs", "store/replies", "store/scans", "content/families", "site/families"}
    assert everywhere <= holding(project, "quokka")

    said = run(project, "remove", gone, "--yes")
    assert re.search(r"2 analyses +[\d.]+ kB", said)
    assert "keeps 1 reference label" in said
    assert holding(project, "quokka") == set()
    assert holding(project, gone) == {"store/references"}
    assert snapshot(project / "store/references") == references
    assert everywhere <= holding(project, "wombat")
    assert scanned_samples(project) == [(["two"], ["two"])] * 2
    assert broken_links(project / "site") == []
    provenance = soup(project / "site/families/letters/provenance.html")
    assert "a.eval one 1" in " ".join(map(words, provenance.select(".left-out td")))
    assert "--sample=two" in words(provenance)

    asked = len(judge.prompts["classify"])
    analyse(project, log, judge, sample="two", all_samples=False)
    assert len(judge.prompts["classify"]) == asked

    run(project, "remove", "--family", "letters", "--yes")
    assert holding(project, "wombat") | holding(project, "a.eval") == set()
    assert holding(project, kept) == {"store/references"}
    assert "no runs" in run(project, "list")
    assert "[not-comparable]" in run(project, "compare", code=1)


def test_nothing_is_deleted_without_a_yes(project, log):
    gone, _ = analyse(project, log, scripted())
    analyse(project, log, scripted("other"))
    (project / "releases").mkdir()
    (project / "releases/manifest.json").write_text("{}")
    before = snapshot(project)
    for command in (["remove", gone], ["prune"]):
        said = run(project, *command, "--dry-run", "--yes")
        assert "To delete from the store" in said
        assert "Releases are untouched. `transect-site withdraw" in said
        assert "[deletion-not-confirmed]" in run(project, *command, code=1)
        declined = CliRunner().invoke(main, [*command, "--project", str(project)], input="n\n")
        assert declined.exit_code == 1
    assert f"such as {gone}" in run(project, "remove", "one", "--yes", code=1)
    run(project, "remove", "--yes", code=2)
    run(project, "remove", gone, "--family=letters", "--yes", code=2)
    assert snapshot(project) == before
    CliRunner().invoke(main, ["remove", gone, "--project", str(project)], input="y\n")
    assert rows(load(project).transcript_info, "sample_id") == ["two"]
    assert not (project / "site").exists()


def test_a_cited_run_is_refused_and_a_redacted_one_has_two_names(project, log):
    stored, other = analyse(project, log, build=True, redact=["one"], family="Alone")
    family, public = re.findall(r"redacted-[\w-]+", run(project, "list"))[:2]
    page = project / "content/finding.md"
    for name, text in (
        ([public], f"[It](transect:{stored}/turn/0)"),
        ([stored], f"[It](families/{family}/runs/{public}/index.md)"),
        (["--family=Alone"], f"[It](families/{family}/index.md)"),
    ):
        page.write_text(f"# Finding\n\n{text}\n")
        said = run(project, "remove", *name, "--yes", code=1)
        assert "[run-cited] content/finding.md, line 3" in said
    released = f"https://example.org/1/families/{family}/runs/{public}/index.html"
    page.write_text(f"[Then]({released}) and [another](transect:{other})")
    run(project, "remove", public, "--yes")
    assert holding(project, "quokka") == set()


def test_prune_deletes_a_replaced_text_and_names_what_compare_could_use(project, log):
    analyse(project, log, scripted())
    analyse(project, log, scripted(), extra_layers=["activities"])
    analyse(project, log, scripted("other"), diagnostic=True)
    write_log(log, saying("numbat", "one"), saying("wombat", "two"))
    judge = scripted()
    analyse(project, log, judge, extra_layers=["activities"])
    tables = load(project).phase_turns
    assert {"store/runs", "store/replies", "store/scans"} <= holding(project, "quokka")

    said = run(project, "prune", "--yes")
    assert "Analysis 2 goes for 2 runs. No page shows its labels, but `compare`" in said
    assert holding(project, "quokka") == set()
    assert load(project).phase_turns.equals(tables)
    assert sorted(sample for _, samples in scanned_samples(project) for sample in samples) == [
        "one",
        "two",
    ]
    assert "nothing to delete" in run(project, "prune")
    assert "[not-comparable]" in run(project, "compare", code=1)
    asked = len(judge.prompts["classify"])
    analyse(project, log, judge, extra_layers=["activities"])
    assert len(judge.prompts["classify"]) == asked


def test_prune_changes_no_comparison_and_no_command_of_the_provenance(project, log):
    revised = Spec(**dict(SPEC) | {"context": "Another test.", "version": "2"})
    analyse(project, log, scripted())
    analyse(project, log, scripted("layers"), revised, extra_layers=["activities"])
    analyse(project, log, scripted(), revised)
    analyse(project, log, scripted("compared"), revised, diagnostic=True)
    run(project, "compare")
    analyse(project, log, scripted("idle"), revised, diagnostic=True)
    family = project / "site/families/letters"
    before = snapshot(family / "compare"), (family / "provenance.html").read_text()
    assert re.findall(r"Analysis (\d) goes", run(project, "prune", "--yes")) == ["5"]
    assert (snapshot(family / "compare"), (family / "provenance.html").read_text()) == before
    assert len(before[0]) == 2


@pytest.mark.parametrize("command", ["remove", "prune"])
def test_the_replies_of_an_interrupted_command_are_counted_and_can_stay(
    tmp_path, project, log, command
):
    first, _ = analyse(project, log)
    arguments = [command, first] if command == "remove" else [command]
    analyse(tmp_path / "elsewhere", log, scripted())
    shutil.copytree(tmp_path / "elsewhere/store/replies", project / "store/replies")
    (project / "mkdocs.yml").unlink()
    replies = snapshot(project / "store/replies")
    said = run(project, *arguments, "--dry-run")
    assert "No analysis refers to 2 replies" in said
    assert "interrupted command, which would then pay" in said
    run(project, *arguments, "--keep-replies", "--yes")
    assert snapshot(project / "store/replies") == replies
    run(project, "prune", "--yes")
    assert "store/replies" not in holding(project, "quokka")


def test_a_damaged_run_can_be_removed(project, log):
    gone, _ = analyse(project, log, scripted())
    (project / "mkdocs.yml").unlink()
    next(project.glob(f"store/runs/{gone}/analysis-*")).write_bytes(b"Torn.")
    assert "[store-damaged]" in run(project, "prune", "--yes", code=1)
    run(project, "remove", gone, "--yes")
    assert holding(project, "quokka") == set()


def test_prune_finishes_a_removal_that_was_killed_at_any_point(tmp_path, project, log):
    gone, _ = analyse(project, log, scripted())
    (project / "mkdocs.yml").unlink()
    for at in range(0, 100, 7):
        copy = shutil.copytree(project, tmp_path / str(at))
        code = exit_code(start("remove", gone, "-y", "--project", copy, fault="kill", at=at))
        samples = rows(load(copy).transcript_info, "sample_id")
        run(copy, *(["remove", gone] if "one" in samples else ["prune"]), "--yes")
        assert holding(copy, "quokka") | holding(copy, gone) == set()
        assert scanned_samples(copy) == [(["two"], ["two"])]
        if code != -signal.SIGKILL:
            break
    assert (code, at > 15) == (0, True)


def test_a_store_of_format_1_is_listed_pruned_and_emptied(project):
    with zipfile.ZipFile(REPOSITORY / "tests/store/format-1.zip") as files:
        files.extractall(project)
    before, phases = snapshot(project), load(project).phases
    assert "1-e1-9271e6bd" in run(project, "list")
    assert "1 text of a run" in run(project, "remove", "--family=letters", "--dry-run")
    assert snapshot(project) == before
    run(project, "prune", "--yes")
    assert load(project).phases.equals(phases)
    assert len(files_in(project, "store/runs/*/analysis-*")) == 2
    run(project, "remove", "1-e1-9271e6bd", "--yes")
    assert holding(project, "letter A") == set()
    assert holding(project, "1-e1-9271e6bd") == {"store/references"}


def test_an_analysis_whose_runs_are_all_removed_is_not_the_latest(project, log):
    gone, _ = analyse(project, log, scripted())
    analyse(project, log, scripted("other"))
    analyse(project, log, scripted("third"), sample="one")
    run(project, "remove", gone, "--yes")
    assert "deleted" in run(project, "compare", "--list")
    assert "1-2.html" in run(project, "compare")
