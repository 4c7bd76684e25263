"""The command line. Commands import their work when they run, so that `--help` is instant."""

from transect_site.cli import publishing as publishing  # Importing it adds its commands.
from transect_site.cli.commands import main

__all__ = ["main"]
