"""Running a command in a process that is killed, or whose disk fills up, part of the way."""

import multiprocessing
import os
import resource
import signal
import sys
from itertools import count

import click

from transect_site.cli import main

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["transect_site.analysis", "transect_site.releases.lifecycle"])


def _command(arguments, fault, at, only_folders):
    steps = count()

    def before(event, details):
        writes = event == "open" and "w" in str(details[1])
        changes = writes or event in ("os.rename", "os.remove", "subprocess.Popen")
        counts = event == "os.rename" and os.path.isdir(details[0]) if only_folders else changes  # noqa: PTH112
        if counts and next(steps) == at:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            # From here on every file is cut off after a few bytes, as on a full disk.
            resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))

    sys.addaudithook(before)
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115
    try:
        main([str(argument) for argument in arguments], standalone_mode=False)
    except click.ClickException as error:
        expected = error.__cause__ is None or isinstance(error.__cause__, OSError)
        os._exit(error.exit_code if expected else 70)
    except Exception:
        os._exit(70)


def start(*arguments, fault=None, at=None, only_folders=False):
    """`at` counts changes to files, or with `only_folders` the renamings of folders."""
    process = PROCESSES.Process(target=_command, args=(arguments, fault, at, only_folders))
    process.start()
    return process


def exit_code(process):
    """It is 70 for a fault that the command did not expect."""
    process.join()
    return process.exitcode
