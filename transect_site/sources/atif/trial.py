"""What a Harbor trial's `result.json` says of it."""

from collections.abc import Sequence

from pydantic import Field, JsonValue

from transect_site.run import Score
from transect_site.sources.atif.schema import LenientModel, LooseTokens
from transect_site.sources.scores import read_score

REWARD = "reward"
"""What Harbor calls a task's reward, unless the task names its own."""

_UNGRADED = "The trial ended in an error and has no reward, which counts as 0."


class _VerifierResult(LenientModel):
    rewards: dict[str, JsonValue] = Field(default_factory=dict)


class _ExceptionInfo(LenientModel):
    exception_type: str
    exception_message: str = ""

    def __str__(self) -> str:
        return f"{self.exception_type}: {self.exception_message}"


class _AgentResult(LenientModel):
    n_input_tokens: LooseTokens = None
    """It includes cached tokens."""
    n_output_tokens: LooseTokens = None


class _Results(LenientModel):
    agent_result: _AgentResult | None = None
    verifier_result: _VerifierResult = Field(default_factory=_VerifierResult)
    exception_info: _ExceptionInfo | None = None


class _StepResults(_Results):
    step_name: str


class _ModelInfo(LenientModel):
    name: str | None = None
    provider: str | None = None


class _AgentInfo(LenientModel):
    name: str | None = None
    model_info: _ModelInfo = Field(default_factory=_ModelInfo)


class _AgentConfig(LenientModel):
    resume_trajectory: bool = False
    """Whether each step goes on with the conversation of the step before."""


class _TrialConfig(LenientModel):
    """No other setting is read, since they may hold the agent's keys."""

    agent: _AgentConfig = Field(default_factory=_AgentConfig)


class Trial(_Results):
    id: str | None = None
    trial_name: str
    task_name: str
    source: str | None = None
    """The dataset."""
    started_at: str | None = None
    config: _TrialConfig = Field(default_factory=_TrialConfig)
    agent_info: _AgentInfo = Field(default_factory=_AgentInfo)
    step_results: list[_StepResults] = Field(default_factory=list)
    """The steps that a multi-step trial began, in order."""

    @property
    def model(self) -> str | None:
        model = self.agent_info.model_info
        return f"{model.provider}/{model.name}" if model.provider and model.name else model.name

    @property
    def error(self) -> str | None:
        """The errors of the trial and of its steps, each on a line."""
        errors = [str(self.exception_info)] if self.exception_info else []
        for step in self.step_results:
            if step.exception_info:
                errors.append(f"{step.exception_info} (in step {step.step_name})")
        return "\n".join(errors) or None

    @property
    def failed_ungraded(self) -> bool:
        return self.error is not None and not self.verifier_result.rewards

    @property
    def total_tokens(self) -> int | None:
        outcomes = [self] if self.agent_result else self.step_results
        totals = (outcome.agent_result for outcome in outcomes if outcome.agent_result)
        counts = [n for t in totals for n in (t.n_input_tokens, t.n_output_tokens) if n is not None]
        return sum(counts) if counts else None

    def scores(self, expected: Sequence[str]) -> tuple[Score, ...]:
        """Its own rewards, of which the first decides the run, and then its steps'.

        `expected` names the rewards that it would have had, if an error kept it from being graded.
        """
        if self.failed_ungraded:
            own = [read_score(name, 0, _UNGRADED) for name in expected]
        else:
            own = [read_score(name, value) for name, value in self.verifier_result.rewards.items()]
        own.sort(key=lambda score: score.scorer != REWARD)
        steps = [
            read_score(f"{step.step_name}/{name}", value)
            for step in self.step_results
            for name, value in step.verifier_result.rewards.items()
        ]
        if steps and not own:
            own = [read_score(REWARD, "not recorded")]  # Or the first step would decide the run.
        return (*own, *steps)
