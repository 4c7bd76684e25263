"""The one function that turns any Scout transcript into a `Run`."""

from transect_site.sources.convert.walk import to_run

__all__ = ["to_run"]
