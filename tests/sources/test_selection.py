import shutil
from datetime import timedelta

import pytest

from transect_site import TransectError, load, transect

from helpers import START, Agent, cli, rows, soup, words, write_log


@pytest.fixture
def log(tmp_path):
    scores = {0: "ICC", 2: "III", 10: "CIC"}
    samples = [
        Agent().says().sample(id, epoch, score)
        for id, grades in scores.items()
        for epoch, score in enumerate(grades, start=1)
    ]
    return write_log(tmp_path / "logs/a.eval", *samples)


def taken(project):
    return rows(load(project).transcript_info, "sample_id", "epoch")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [(id, epoch) for id in ("0", "2", "10") for epoch in (1, 2, 3)]),
        (["--epochs", "auto"], [("0", 2), ("2", 1), ("10", 1)]),
        (["--sample", "0", "--epochs", "1, 3"], [("0", 1), ("0", 3)]),
    ],
)
def test_the_command_line_takes_everything_unless_told(log, project, flags, expected):
    assert cli("analyze", log, "--project", project, *flags).exit_code == 0
    assert taken(project) == expected


def test_python_keeps_the_papers_rules(log, project):
    with pytest.raises(TransectError, match=r"several samples: 0, 2, 10.*all_samples=True"):
        transect(log, project=project)
    assert rows(transect(log, sample=0, project=project).transcript_info, "epoch") == [2]
    assert rows(transect(log, sample=0, epochs=3, project=project).transcript_info, "epoch") == [3]


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--sample", "7"], 1, "The samples are 0, 2, 10."),
        (["--epochs", "4"], 1, "The epochs are 1, 2, 3."),
        (["--epochs", "first"], 2, "Give numbers from 1"),
        (["--section-order", "tokns"], 2, "timeline, tokens"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones_and_writes_nothing(log, project, flags, code, message):
    result = cli("report", log, "--project", project, *flags)
    assert (result.exit_code, project.exists()) == (code, False)
    assert message in result.output


def test_a_copied_log_counts_once(log, project):
    shutil.copy(log, log.with_name("b.eval"))
    result = cli("analyze", log.parent, log, "--project", project, "--strict")
    assert (result.exit_code, len(taken(project))) == (0, 9)
    assert "b.eval: Another log holds the same 9 runs" in result.output


@pytest.mark.parametrize(
    "commands", [[["failed", "retry"]], [["failed"], ["retry"]], [["retry"], ["failed"]]]
)
def test_a_retry_takes_the_place_of_the_failed_attempt(tmp_path, project, commands):
    write_log(tmp_path / "failed.eval", Agent().says(error="500"), task_id="T")
    write_log(
        tmp_path / "retry.eval", Agent().says(), task_id="T", created=START + timedelta(hours=1)
    )
    for names in commands:
        cli("analyze", *(tmp_path / f"{name}.eval" for name in names), "--project", project)
    assert rows(load(project).transcript_info, "source_file", "turns") == [("retry.eval", 1)]
    cli("build", "--project", project)
    assert "failed.eval: Another log holds a later attempt" in words(
        soup(project / "site/index.html")
    )
