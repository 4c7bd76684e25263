"""Runs the unit tests of the theme's JavaScript, which need Node but no packages."""

import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import give_up

FILES = sorted(Path(__file__).parent.rglob("*.test.js"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_scripts_unit_tests_pass(path):
    if not shutil.which("node"):
        give_up("Node is not installed")
    result = subprocess.run(["node", "--test", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
