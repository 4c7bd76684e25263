"""A scripted research task, played through a real Inspect evaluation with a mock model."""

from transect_site.demo.evaluation import write_logs
from transect_site.demo.finding import write_finding
from transect_site.settings import RULES_ON_TEXT, RULES_ON_TOOLS, AnalysisSettings, JudgeSettings
from transect_site.spec import load_spec

__all__ = ["settings", "write_finding", "write_logs"]


def settings() -> AnalysisSettings:
    """Two rule judges, one on what the agents did and one on what they said, need no key."""
    judging = JudgeSettings(judge_models=(RULES_ON_TOOLS, RULES_ON_TEXT))
    return AnalysisSettings(spec=load_spec("ai-rnd"), family="demo", judging=judging)
