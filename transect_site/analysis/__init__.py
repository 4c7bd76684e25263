"""From logs to the store: the plan for many runs, and the stages for each."""

from transect_site.analysis.pipeline import Summary, analyze

__all__ = ["Summary", "analyze"]
