"""A scripted research task, played through a real Inspect evaluation with a mock model."""

from pathlib import Path

from transect_site.demo.evaluation import write_logs
from transect_site.demo.finding import write_finding
from transect_site.settings import RULES_ON_TEXT, RULES_ON_TOOLS, AnalysisSettings, JudgeSettings
from transect_site.spec import load_spec

__all__ = ["settings", "write_finding", "write_logs"]


def settings() -> AnalysisSettings:
    """The demo's settings. Its judges are two sets of rules, so it needs no API key."""
    judging = JudgeSettings(judge_models=(RULES_ON_TOOLS, RULES_ON_TEXT))
    study = load_spec(Path(__file__).with_name("study.yaml"))
    spec = load_spec("ai-rnd").model_copy(update=study.model_dump(exclude_unset=True))
    return AnalysisSettings(spec=spec, family="demo", judging=judging, layers=("activities",))
