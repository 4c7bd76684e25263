"""Calling judge models: within a connection limit, once for each request, and never fatally."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar, get_args

import anyio
from dotenv import find_dotenv, load_dotenv
from inspect_ai.model import (
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelOutput,
    ResponseSchema,
    get_model,
    get_model_info,
)
from inspect_ai.util import JSONSchema
from pydantic import ValidationError

from transect_site.frames.judged import CallStatus, JudgeCall, Purpose
from transect_site.judging.replies import Replies, Reply
from transect_site.judging.requests import R, Request
from transect_site.names import digest
from transect_site.problems import Code, TransectError
from transect_site.settings import JudgeSettings, Member
from transect_site.text import clip, natural_key, well_formed

T = TypeVar("T")

_GIVE_UP_AFTER = 20
"""Errors from a model that has not answered once: its key or address is wrong."""
_RICH_MARKUP = re.compile(r"\[/?(bold|blue|red)[^\]]*\]|^ERROR: ")


def connect(settings: JudgeSettings, given: Mapping[str, Any]) -> dict[str, Model]:
    """Make each model's client, which is when Inspect finds a missing key or SDK."""
    load_dotenv(find_dotenv(usecwd=True))
    models = {}
    for name in settings.models:
        try:
            models[name] = given.get(name) or get_model(name, memoize=False)
        except Exception as error:  # Each provider has its own kinds.
            cause = clip(_RICH_MARKUP.sub("", str(error)), 400).rstrip(".")
            raise TransectError(Code.JUDGE_UNAVAILABLE, name, f"{cause}.") from None
    return models


async def together(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Run jobs at once, and return their results in order."""
    results: dict[int, T] = {}

    async def keep(index: int, job: Awaitable[T]) -> None:
        results[index] = await job

    try:
        async with anyio.create_task_group() as group:
            for index, job in enumerate(jobs):
                group.start_soon(keep, index, job)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(results))]


@dataclass(eq=False)
class Judges:
    """What all the runs of one scan share."""

    settings: JudgeSettings
    replies: Replies
    given: Mapping[str, Any] = field(default_factory=dict)
    """Models that the caller made, by name."""
    on_call: Callable[[], None] = lambda: None
    kept_only: bool = field(default=False, kw_only=True)
    """Whether to replay kept replies and call no model. A request with none is an error."""
    _errors: Counter[str] = field(default_factory=Counter)
    _answered: set[str] = field(default_factory=set)

    @cached_property
    def models(self) -> dict[str, Model]:
        return connect(self.settings, self.given)

    @cached_property
    def window(self) -> int | None:
        """The smallest context window among the models, where any is known."""
        if self.settings.judge_window:
            return self.settings.judge_window
        infos = (get_model_info(name) for name in self.settings.models)
        return min((i.context_length for i in infos if i and i.context_length), default=None)

    @cached_property
    def _connections(self) -> anyio.Semaphore:
        return anyio.Semaphore(self.settings.max_connections)

    async def generate(self, name: str, request: Request[Any]) -> Reply:
        schema = JSONSchema.model_validate(request.schema())
        config = GenerateConfig(
            response_schema=ResponseSchema(name=request.purpose, json_schema=schema, strict=True),
            max_retries=self.settings.judge_retries,
            max_connections=self.settings.max_connections,
        )
        system = ChatMessageSystem(content=request.instructions)
        async with self._connections:
            if name not in self._answered and self._errors[name] >= _GIVE_UP_AFTER:
                raise ConnectionError(f"not tried, since its first {_GIVE_UP_AFTER} calls failed")
            try:
                with anyio.fail_after(self.settings.judge_timeout):
                    output = await self.models[name].generate(
                        [system, ChatMessageUser(content=request.message)], config=config
                    )
            except Exception:
                self._errors[name] += 1
                raise
            finally:
                self.on_call()
        self._answered.add(name)
        return _reply(request, output)


def _reply(request: Request[Any], output: ModelOutput) -> Reply:
    stop = output.stop_reason if output.choices else "unknown"
    parts = output.message.content if output.choices else []
    used = output.usage
    cached = used and (used.input_tokens_cache_read or 0) + (used.input_tokens_cache_write or 0)
    return Reply(
        prompt=request.prompt,
        text=well_formed(output.completion),
        refused=stop == "content_filter" or any(getattr(part, "refusal", False) for part in parts),
        truncated=stop in ("max_tokens", "model_length"),
        input_tokens=used.input_tokens + (cached or 0) if used else None,
        output_tokens=used.output_tokens if used else None,
    )


@dataclass(frozen=True)
class Answer(Generic[R]):
    status: CallStatus
    call_id: str
    value: R | None = None
    problem: str | None = None


def in_order(calls: Iterable[JudgeCall]) -> tuple[JudgeCall, ...]:
    """An order that does not depend on which reply came first."""

    def key(call: JudgeCall) -> Any:
        stage = get_args(Purpose).index(call.purpose)
        return stage, natural_key(call.unit), call.model, call.roll, call.call_id

    return tuple(sorted(calls, key=key))


@dataclass
class Session:
    """One scanner's calls about one run."""

    judges: Judges
    transcript_id: str
    _calls: list[JudgeCall] = field(default_factory=list)

    @property
    def calls(self) -> tuple[JudgeCall, ...]:
        return in_order(self._calls)

    def key(self, member: Member, request: Request[Any]) -> str:
        generation = self.judges.replies.generations.get(self.transcript_id, 0)
        config = self.judges.settings.model_configs.get(member.model)
        asked = request.purpose, request.unit, request.instructions, request.data
        return digest(self.transcript_id, generation, member, config, asked, length=24)

    def is_kept(self, member: Member, request: Request[Any]) -> bool:
        return self.judges.replies.get(self.key(member, request)) is not None

    async def ask(
        self, member: Member, request: Request[R], check: Callable[[R], None] = lambda _: None
    ) -> Answer[R]:
        """Get a member's answer. `check` raises ValueError for one that is of no use."""
        key = self.key(member, request)
        reply = kept = self.judges.replies.get(key)
        answer: Answer[R]
        if reply is None and self.judges.kept_only:
            answer = Answer("error", key, problem="No reply to this request was kept.")
        elif reply is None:
            try:
                reply = await self.judges.generate(member.model, request)
            except Exception as error:  # It costs this member this answer, and nothing else.
                answer = Answer("error", key, problem=self._describe(error))
            else:
                self.judges.replies.put(key, reply)
        if reply is not None:
            answer = _read(key, request, reply, check)
        call = JudgeCall(
            call_id=key,
            surface=request.vocabulary.surface,
            purpose=request.purpose,
            unit=request.unit,
            model=member.model,
            roll=member.roll,
            status=answer.status,
            problem=answer.problem,
            cached=kept is not None,
            input_tokens=reply.input_tokens if reply else None,
            output_tokens=reply.output_tokens if reply else None,
            prompt=reply.prompt if reply else request.prompt,
            reply=reply.text if reply else None,
        )
        self._calls.append(call)
        return answer

    def _describe(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError):
            return f"No reply came within {self.judges.settings.judge_timeout:g} seconds."
        # Inspect wraps a provider's error in a message that quotes the whole request.
        cause = error.__cause__ or error
        return well_formed(clip(f"{type(cause).__name__}: {cause}", 300))


def _read(key: str, request: Request[R], reply: Reply, check: Callable[[R], None]) -> Answer[R]:
    if reply.refused:
        return Answer("refusal", key, problem="The model refused.")
    try:
        value = request.parse(reply.text)
        check(value)
    except ValueError as error:
        cause = str(error)
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            where = f"{first['loc'][-1]}: " if first["loc"] else ""
            cause = where + first["msg"].removeprefix("Value error, ")
        cause = "it ran out of room" if reply.truncated else cause
        return Answer("no_answer", key, problem=f"The reply is unusable ({clip(cause, 200)}).")
    return Answer("ok", key, value)
