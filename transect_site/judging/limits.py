"""How many tokens a judge model can be sent, and how many it is allowed to write."""

from inspect_ai.model import GenerateConfig, Model, ModelInfo, get_model_info

from transect_site.settings import JudgeSettings

# Only the tokens that are written are paid for, but rate limits count the whole allowance. So it
# is ample for a reply, and not simply the model's maximum.
_REPLY_TOKENS = 16_384
_REPLY_TOKENS_PER_TURN = 100
_THINKING_TOKENS = 49_152
_THINKING_TOKENS_IF_UNKNOWN = 16_384


def input_limit(settings: JudgeSettings) -> int | None:
    """The most input tokens that every judge accepts, or None if no judge's limit is known."""
    if settings.judge_window:
        return settings.judge_window
    # Some models keep part of their context for output: GPT-5 reads 272k tokens of its 400k.
    limits = (_info(name).input_tokens for name in settings.models)
    return min(filter(None, limits), default=None)


def output_allowance(name: str, model: Model, settings: JudgeSettings, prompt_tokens: int) -> int:
    """The `max_tokens` for a request: room to think and to reply, within the model's limits."""
    info, config = _info(name), model.config
    wanted = max(_REPLY_TOKENS, settings.chunk * _REPLY_TOKENS_PER_TURN)
    wanted += _thinking_tokens(info, config)
    # Inspect sizes Claude's default for the thinking that its config asks for.
    default = model.api.max_tokens_for_config(config) or model.api.max_tokens() or 0
    limits = [max(wanted, default)]
    if info.output_tokens:
        limits.append(info.output_tokens)
    if context := settings.judge_window or info.context_length:
        limits.append(max(context - prompt_tokens, 1))
    return min(limits)


def _thinking_tokens(info: ModelInfo, config: GenerateConfig) -> int:
    """Room for a model's thinking, which counts against `max_tokens` too."""
    if config.reasoning_tokens:
        return config.reasoning_tokens
    if info.reasoning or config.reasoning_effort:
        return _THINKING_TOKENS
    # Where Inspect knows only a model's window, or nothing, it may well be one that thinks.
    described = info.reasoning is not None or info.output_tokens
    return 0 if described else _THINKING_TOKENS_IF_UNKNOWN


def _info(name: str) -> ModelInfo:
    # A second object for one model is named like "openai/gpt-5#2".
    return get_model_info(name.partition("#")[0]) or ModelInfo()
