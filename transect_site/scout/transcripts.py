"""Handing a scanner its `Run`, and taking back its rows."""

from collections.abc import AsyncIterator
from typing import Self

from inspect_scout import Loader, Result, Transcript, TranscriptContent, loader
from pydantic import Field

from transect_site.run import Run
from transect_site.scout.context import BENCH
from transect_site.sources.convert import to_run
from transect_site.tables.run_tables import Tables

RUN_ALONE = TranscriptContent(messages=["tool", "assistant", "user", "system"], events="all")
"""What our own loaders ask for: everything, as they make a `Run` of it."""


def wants_run_alone(content: TranscriptContent) -> bool:
    """Whether a loader of ours is asking, for which the log need not be opened.

    Scout passes on the very list that it was given. A user's scanner may have an equal one.
    """
    return content.messages is RUN_ALONE.messages


class RunTranscript(Transcript):
    """A transcript with no content but its `Run`.

    Scout copies a scanner's input into its results, so the `Run` is left out of that copy.
    """

    run: Run = Field(exclude=True, repr=False)

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(
            transcript_id=run.transcript_id,
            source_type="eval_log" if run.format == "inspect" else run.format,
            task_set=run.task,
            task_id=run.sample_id,
            task_repeat=run.epoch,
            agent=run.agent,
            model=run.model,
            run=run,
        )


def run_of(transcript: Transcript) -> Run:
    """The `Run` of a transcript that a scanner was given.

    Outside a layer, the transcript must have all its messages and events.
    """
    if isinstance(transcript, RunTranscript):
        return transcript.run
    bench = BENCH.get()
    return (bench and bench.run(transcript.transcript_id)) or to_run(transcript)


@loader(content=RUN_ALONE)
def whole_run() -> Loader[Transcript]:
    """Give a scanner each transcript once, as a `Run`."""

    async def load(transcript: Transcript) -> AsyncIterator[Transcript]:
        yield RunTranscript.of(run_of(transcript))

    return load


def as_result(tables: Tables) -> Result:
    """Return all of a run's rows as one result: one for each would load 25 times slower."""
    return Result(value=tables.model_dump(mode="json", exclude_defaults=True))
