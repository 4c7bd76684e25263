import os
import shutil
import subprocess
import zipfile

import pytest
import yaml

from transect_site import transect

from support import Agent, broken_links, cli, git, snapshot, soup, words, write_log


def run(project, *arguments):
    result = cli(*arguments, "--project", project)
    assert result.exit_code == 0, result.output
    return result.output


def refused(project, *arguments):
    result = cli(*arguments, "--project", project)
    assert result.exit_code == 1, result.output
    return " ".join(result.output.split())


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    log = write_log(folder / "logs/a.eval", Agent().says("A codeword."))
    transect(log, project=folder / "project")
    run(folder / "project", "release", "1.0", "--url", "https://lab.example/evals")
    return folder


@pytest.fixture
def released(original, tmp_path):
    return shutil.copytree(original / "project", tmp_path / "project")


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


def served(remote):
    shutil.rmtree(remote.with_name("served"), ignore_errors=True)
    git(remote.parent, "clone", "--branch", "gh-pages", remote, "served")
    return remote.with_name("served")


def test_a_new_version_changes_only_the_files_above_the_old(released):
    before = snapshot(released / "releases/1.0")
    run(released, "release", "1.1")
    assert snapshot(released / "releases/1.0") == before
    assert soup(released / "releases/latest/search.html").a["href"] == "../1.1/search.html"
    assert broken_links(released / "releases") == []
    run(released, "verify", released / "releases")
    run(released, "build")
    assert not soup(released / "site/index.html").select("select.version")


@pytest.mark.parametrize("version", ["1.0", "latest", "../up", "a b", ".hidden"])
def test_a_version_that_exists_or_cannot_be_a_folder_is_refused(released, version):
    before = snapshot(released / "releases")
    result = cli("release", version, "--project", released)
    assert result.exit_code == (1 if version == "1.0" else 2)
    assert snapshot(released / "releases") == before


def test_a_withdrawn_version_leaves_a_notice_at_every_address(released):
    pages = {p for p in snapshot(released / "releases/1.0") if p.suffix == ".html"}
    run(released, "withdraw", "1.0", "--reason", "It held a <key>.")
    left = snapshot(released / "releases/1.0")
    assert {p for p in left if p.suffix == ".html"} == pages
    assert all("It held a <key>." in words(soup(released / "releases/1.0" / p)) for p in pages)
    assert not any(b"codeword" in data for data in left.values())
    assert broken_links(released / "releases") == []
    assert "has been released" in refused(released, "release", "1.0")


def test_verify_names_each_changed_missing_and_added_file(released):
    version = released / "releases/1.0"
    (version / "index.html").write_text("other")
    (version / "runs.json").unlink()
    (version / "extra.txt").write_text("new")
    said = refused(released, "verify", released / "releases")
    for fault in ("changed: 1.0/index.html", "missing: 1.0/runs.json", "added: 1.0/extra.txt"):
        assert fault in said
    assert "differs from its manifest" in refused(released, "bundle", released / "out.zip")


def test_verify_checks_a_zip_and_the_logs(released, original, tmp_path):
    out = tmp_path / "audit.zip"
    run(released, "bundle", out)
    assert "and 1 log match" in run(released, "verify", out, original / "logs")
    other = write_log(tmp_path / "logs/a.eval", Agent().says("Something else."))
    assert "changed log: a.eval" in refused(released, "verify", out, other)
    with zipfile.ZipFile(out, "a") as archive:
        archive.writestr("audit/1.0/extra.js", "")
    assert "added: 1.0/extra.js" in refused(released, "verify", out)
    assert "exists already" in refused(released, "bundle", out)


def test_a_second_clone_publishes_on_top_of_the_first_version(released, remote, tmp_path):
    second = shutil.copytree(released, tmp_path / "second", ignore=lambda *_: ["releases"])
    run(released, "publish", "--remote", remote)
    git(second, "init")
    git(second, "remote", "add", "origin", remote)
    run(second, "release", "2.0")
    assert "gh-pages has 1.0, 2.0" in run(second, "publish")
    site = served(remote)
    assert snapshot(site / "1.0") == snapshot(released / "releases/1.0")
    assert soup(site / "index.html").a["href"] == "2.0/index.html"
    run(second, "verify", site)

    run(second, "release", "1.0")
    assert "Another release has been published" in refused(second, "publish")


def test_publishing_a_withdrawal_takes_the_text_out_of_the_branchs_history(released, remote):
    kept = shutil.copytree(released, released.with_name("stale"))
    run(released, "publish", "--remote", remote)
    assert git(remote, "log", "--oneline", "-Scodeword", "gh-pages")
    run(released, "withdraw", "1.0", "--reason", "A leak.")
    run(released, "publish", "--remote", remote)
    run(kept, "publish", "--remote", remote)
    assert not git(remote, "log", "--oneline", "-Scodeword", "gh-pages")
    run(released, "verify", served(remote))


def test_a_fresh_clone_can_withdraw_and_correct_its_reason_but_not_release(released, remote):
    run(released, "publish", "--remote", remote)
    for folder in ("releases", "store", "content/families"):
        shutil.rmtree(released / folder)
    assert "It has no runs" in refused(released, "release", "2.0")
    for reason in ("A laek.", "A leak."):
        run(released, "withdraw", "1.0", "--reason", reason, "--remote", remote)
        run(released, "publish", "--remote", remote)
        assert reason in words(soup(served(remote) / "1.0/index.html"))


def test_a_copied_or_renamed_version_is_not_published(released, remote):
    shutil.copytree(released / "releases/1.0", released / "releases/1.0 copy")
    assert "It holds version 1.0" in refused(released, "publish", "--remote", remote)


def test_nothing_is_pushed_that_github_would_refuse(released, remote):
    with (released / "content/big.bin").open("wb") as file:
        file.truncate(101 * 1024**2)
    run(released, "release", "2.0")
    assert "2.0/big.bin" in refused(released, "publish", "--remote", remote)
    assert git(remote, "branch") == ""


@pytest.mark.skipif(not shutil.which("jq"), reason="the workflow's script needs jq")
def test_the_workflow_passes_intact_releases_only(released, tmp_path):
    workflow = yaml.safe_load((released / ".github/workflows/pages.yml").read_text())
    (step,) = (step for step in workflow["jobs"]["deploy"]["steps"] if "run" in step)

    def status():
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        env = os.environ | {"RUNNER_TEMP": str(tmp_path)}
        return subprocess.run(command, cwd=released / "releases", env=env, check=False).returncode

    assert status() == 0
    (released / "releases/1.0/runs.json").write_text("[]")
    assert status() != 0
