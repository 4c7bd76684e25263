"""A scripted research task, played through a real Inspect evaluation with a mock model."""

from transect_site.demo.evaluation import write_logs

__all__ = ["write_logs"]
