"""Logs in, analyses in the store out."""

from transect_site.analysis.pipeline import Summary, analyze

__all__ = ["Summary", "analyze"]
