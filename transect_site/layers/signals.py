"""A user's signal: a plain function from a `Run` to occurrences.

It is run and stored as a layer whose name starts with `signal:`, which no other layer's can. So
the store keeps what it found, and a later build needs none of its code.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from transect_site.layers.evaluation import describe_failure
from transect_site.layers.layer import Layer, takes_one_argument
from transect_site.layers.loading import LayerRequest, code_of, from_file, hash_of
from transect_site.layers.tables import MistakeError
from transect_site.measures.signals import NotApplicable, Occurrence, RunFacts, Signal
from transect_site.measures.signals.rows import signal_row, tables_for
from transect_site.run import Placed, Run
from transect_site.spec.signals import SignalSettings
from transect_site.support.names import SIGNAL_LAYER, layer_place
from transect_site.support.problems import Code, Problem, TransectError
from transect_site.support.text import in_words, well_formed
from transect_site.tables.layers import LayerResult
from transect_site.tables.run_tables import Tables

_MOST_OCCURRENCES = 10_000


@dataclass(frozen=True, eq=False)
class SignalLayer(Layer):
    signal: Signal = field(kw_only=True)

    def __post_init__(self) -> None:
        """It has none of a layer's own parts, and `signal_request` has checked its function."""

    def look_in(self, run: Run) -> LayerResult:
        found, place = _look_for(self.signal, run), layer_place(self.name)
        failures = (row.reason or "" for row in found.signal_coverage if row.status == "failed")
        return LayerResult(
            name=self.name,
            title=self.signal.title,
            signals=found.signals,
            signal_coverage=found.signal_coverage,
            problems=tuple(Problem.of(Code.SIGNAL_FAILED, place, reason) for reason in failures),
        )


def signal_request(given: Any) -> LayerRequest:
    """Take a function, or `path/to/file.py:name` as the command line gives it."""
    if not isinstance(given, str):
        layer = _layer_of(given, str(getattr(given, "__name__", "in signals")))
        return LayerRequest(layer.name, layer, code=code_of([given]))
    file, _, name = given.strip().rpartition(":")
    if not file:
        raise _invalid(given, "Give path/to/file.py:name. A built-in signal is set in the Spec.")
    path = Path(file).expanduser().resolve()
    layer = _layer_of(from_file(path, name, partial(_invalid, given)), given)
    # A report names files, and never the folders of the machine that made it.
    asked = well_formed(f"{path.name}:{name}")
    return LayerRequest(given, layer, asked=asked, code=hash_of([path]))


def _invalid(place: str, detail: str) -> TransectError:
    return TransectError(Code.SIGNAL_INVALID, f"signal {place}", detail)


def _layer_of(function: Callable[[Run], Iterable[Occurrence]], place: str) -> SignalLayer:
    name = getattr(function, "__name__", "")
    if not (inspect.isroutine(function) and name.isidentifier()):
        raise _invalid(place, "A signal is a function that is made with `def`, and so has a name.")
    if not takes_one_argument(function):
        raise _invalid(place, "A signal takes one argument, the run, and is not async.")
    if name in SignalSettings.model_fields:
        raise _invalid(place, "A built-in signal has this name.")
    if not (rule := " ".join((function.__doc__ or "").split())):
        raise _invalid(place, "It needs a docstring, which readers are shown as its rule.")

    title = in_words(name.strip("_"))
    signal = Signal(name, title, well_formed(rule), lambda facts: function(facts.run), "nothing")
    return SignalLayer(SIGNAL_LAYER + name, signal=signal)


def _look_for(signal: Signal, run: Run) -> Tables:
    outcome = partial(tables_for, signal, rule=signal.rule)
    try:
        found = _occurrences(signal.find(RunFacts(run)))
        rows = [signal_row(signal.name, _checked(one, run)) for one in found]
    except NotApplicable as reason:
        return outcome("not_applicable", reason=well_formed(str(reason)))
    except (Exception, SystemExit) as error:  # It costs this run this signal, and nothing else.
        return outcome("failed", reason=well_formed(describe_failure(error)))
    return outcome("seen" if rows else "not_seen", rows)


def _occurrences(returned: Any) -> list[Any]:
    """None is refused, or a forgotten `return` would read as a signal that was not seen."""
    if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
        kind = type(returned).__name__
        raise MistakeError(f"It should yield each Occurrence or return a list, but returns {kind}.")
    found = list(islice(returned, _MOST_OCCURRENCES + 1))
    if len(found) > _MOST_OCCURRENCES:
        raise MistakeError(f"It gives more than {_MOST_OCCURRENCES:,} occurrences in one run.")
    return found


def _checked(found: Any, run: Run) -> Occurrence:
    if not isinstance(found, Occurrence):
        raise MistakeError(f"It gives {type(found).__name__}, where an Occurrence is needed.")
    turns = list(found.turns) if isinstance(found.turns, Iterable) else []
    if not turns or not all(_is_in(run, turn) for turn in turns):
        raise MistakeError("An Occurrence's `turns` is a list of one or more of `run.turns`.")
    if not (isinstance(found.detail, str) and found.detail.strip()):
        raise MistakeError("An Occurrence's `detail` is a sentence that says what was seen.")
    return Occurrence(turns, well_formed(found.detail), bool(found.routine))


def _is_in(run: Run, place: Any) -> bool:
    if not isinstance(place, Placed):
        return False
    return place in run.happenings.get((place.lane, place.lane_turn), ())
