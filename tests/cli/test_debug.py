import logging
import subprocess
import sys

from transect_site.cli import TOPICS

from helpers import Agent, cli


def test_every_command_has_the_option():
    commands = [command for listed in TOPICS.values() for command in listed]
    names = [[c.name, *getattr(c, "commands", ())] for c in commands]
    assert ["skills", "install"] in names
    assert [name for name in names if "--debug" not in cli(*name, "--help").output] == []


def test_an_unexpected_fault_names_the_option_that_shows_its_traceback(project, monkeypatch):
    def fail(self):
        raise ValueError("No \x1b[31mgood.")

    monkeypatch.setattr("transect_site.project.Project.init", fail)
    plain, debugged = (cli("init", "--project", project, *flag) for flag in ([], ["--debug"]))
    assert (plain.exit_code, debugged.exit_code) == (1, 1)
    assert len(plain.stderr.splitlines()) == 1
    assert "ValueError: No good" in plain.stderr
    assert "`--debug`" in plain.stderr
    assert ", in fail\n" in debugged.stderr
    assert "\x1b" not in debugged.stderr
    assert not logging.getLogger("transect_site").handlers


def test_a_problem_shows_its_causes_even_those_that_were_hidden(analysed):
    project = analysed(Agent().says()).project
    next(project.glob("store/runs/*/text-*")).unlink()
    plain, debugged = (cli("build", "--project", project, *flag) for flag in ([], ["--debug"]))
    assert "[store-damaged]" in plain.stderr
    assert "Traceback" not in plain.stderr
    assert "[store-damaged]" in debugged.stderr
    assert "FileNotFoundError" in debugged.stderr


def test_a_worker_process_writes_to_the_log_too(tmp_path):
    code = (
        "import logging, os, pathlib, sys, time\n"
        "from transect_site.support.debug_log import start_debug_log\n"
        "from transect_site.support.executors import ProcessPool\n"
        "parent, begun = os.getpid(), pathlib.Path(sys.argv[1])\n"
        "def work(item):\n"
        "    if os.getpid() != parent:\n"
        "        logging.getLogger('transect_site.anywhere').debug('Noted in a worker.')\n"
        "        begun.touch()\n"
        "    while not begun.exists(): time.sleep(0.01)\n"
        "    return [item]\n"
        "start_debug_log()\n"
        "with ProcessPool(1) as pool: list(pool.run(work, 'abc'))"
    )
    command = [sys.executable, "-c", code, tmp_path / "begun"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert "Noted in a worker." in done.stderr
