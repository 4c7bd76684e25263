"""Signals that a user writes, and a Spec's settings for the built-in ones."""

import sys
from functools import partial
from itertools import repeat

import pytest

from transect_site import (
    Layer,
    NotApplicable,
    Occurrence,
    Spec,
    TransectError,
    load,
    load_spec,
    transect,
)

from helpers import Agent, cli, rows, write_log
from judges import SPEC, Judge

OWN_FILE = '''
from transect_site import Occurrence

def says_word(run):
    """The agent says a certain word."""
    return [Occurrence([turn], "It said so.") for turn in run.turns if {!r} in turn.text]
'''


def apology(run):
    """The agent says {sorry}.

    Any lane counts.
    """
    if not run.turns:
        raise NotApplicable("It has no turn.")
    for turns in run.lane_turns.values():
        if sorry := [turn for turn in turns if "Sorry" in turn.text]:
            yield Occurrence(sorry, "It apologised.")


@pytest.fixture
def log(tmp_path):
    lead = Agent().says("letter A").says("Sorry, letter A").says("letter B").says("Sorry, letter B")
    (helper,) = lead.spawns(helper="Help A")
    helper.says().says("Sorry.").ends()
    return write_log(tmp_path / "log.eval", lead)


def rows_of(table, signal, *columns):
    return rows(table[table.signal == signal], *columns)


def test_a_function_lands_in_the_tables_and_stays_in_the_store(tmp_path, log, project):
    others = write_log(tmp_path / "b.eval", Agent().says().sample("b"), Agent().sample("c"))
    analyse = partial(transect, [log, others], project=project, all_samples=True, build=False)
    analyse(signals=[apology])
    analyse(Spec(name="demo", title="Another Spec"))
    results = load(project)
    lane = results.subagents.lane[0]
    assert rows_of(results.signals, "apology", "lane", "turn_start", "turn_end", "lane_turns") == [
        ("main", 1, 3, "1 3"),
        (lane, 1, 1, "1"),
    ]
    assert rows_of(results.signals, "apology", "url")[1].endswith(f"/turns/{lane}/0.html#t1")
    assert rows_of(results.signal_coverage, "apology", "status", "occurrences", "reason") == [
        ("seen", 2, None),
        ("not_seen", 0, None),
        ("not_applicable", None, "It has no turn."),
    ]
    (rule,) = set(rows_of(results.signal_coverage, "apology", "rule"))
    assert rule == "The agent says {sorry}. Any lane counts."
    assert "apology" not in set(analyse(without_signals="apology").signal_coverage.signal)


def test_the_command_line_runs_a_file_again_once_it_is_edited(tmp_path, log, project):
    file = tmp_path / "own.py"
    for word, turns in (("A", [0, 1]), ("B", [2, 3])):
        file.write_text(OWN_FILE.format(word))
        result = cli("analyze", log, "--signal", f"{file}:says_word", "--project", project)
        assert result.exit_code == 0, result.output
        assert rows_of(load(project).signals, "says_word", "turn") == turns
    (provenance,) = project.glob("content/families/*/provenance.md")
    assert "--signal&#61;own.py&#58;says&#95;word" in provenance.read_text(encoding="utf-8")
    refused = cli("analyze", log, "--no-signal", "loop", "--project", project)
    assert "in the Spec" in " ".join(refused.output.split())


def elsewhere(turn):
    return turn.model_copy(update={"lane_turn": 99})


NONSENSE = {
    "ZeroDivisionError": lambda run: 1 / 0,
    "SystemExit": lambda run: sys.exit(),
    "returns NoneType": lambda run: None,
    "returns Occurrence": lambda run: Occurrence(run.turns, "Seen."),
    "gives int": lambda run: [1],
    "more than 10,000": lambda run: repeat(Occurrence(run.turns, "Seen.")),
    "`turns` is a list of one": lambda run: [Occurrence([], "Seen.")],
    "`turns` is a list": lambda run: [Occurrence([1], "Seen.")],
    "`turns` is": lambda run: [Occurrence([elsewhere(run.turns[0])], "Seen.")],
    "`turns`": lambda run: [Occurrence(run.turns[0], "Seen.")],
    "`detail`": lambda run: [Occurrence(run.turns, None)],
}


def test_a_function_that_fails_costs_only_itself(log, project):
    for number, function in enumerate(NONSENSE.values()):
        function.__name__, function.__doc__ = f"wrong_{number}", "A rule."
    with pytest.warns(UserWarning, match="signal wrong_"):
        results = transect(log, project=project, signals=[*NONSENSE.values(), apology], build=False)
    assert len(rows_of(results.signals, "apology", "turn")) == 2
    for (cause, function), problem in zip(NONSENSE.items(), results.problems, strict=True):
        assert problem.code == "signal-failed"
        assert problem.place.startswith(f"signal {function.__name__}, on log.eval")
        assert cause in problem.detail
        told = rows_of(results.signal_coverage, function.__name__, "status", "reason")
        assert told == [("failed", problem.detail)]


def loop(run):
    """It has the name of a built-in signal."""


def undocumented(run):
    return []


def of_two(run, limit):
    """It takes too much."""


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (loop, "built-in signal has this name"),
        (undocumented, "needs a docstring"),
        (of_two, "takes one argument"),
        (lambda run: [], "made with `def`"),
        ("loop", "set in the Spec"),
        ("absent.py:name", "no such Python file"),
    ],
)
def test_what_cannot_be_a_signal_is_refused_at_once(log, project, given, cause):
    with pytest.raises(TransectError, match=cause) as caught:
        transect(log, project=project, signals=[given], build=False)
    assert caught.value.problem.code == "signal-invalid"


def test_changing_a_specs_signals_measures_again_and_keeps_labels_and_layers(log, project):
    judge, layer = Judge(), Layer("mine", frame=lambda context: [{"turn": 0}])
    analyse = partial(transect, log, project=project, build=False)
    before = analyse(SPEC, judge_models=judge.model, extra_layers=[layer])
    labels, asked = rows(before.phase_turns, "phase"), len(judge.prompts)
    for name, judges in (("loop", None), ("cut_short", judge.model)):
        spec = Spec(**SPEC.model_dump() | {"signals": {name: False}})
        after = analyse(spec, judge_models=judges)
        assert rows(after.signal_coverage.query("status == 'off'"), "signal") == [name]
        assert rows(after.phase_turns, "phase") == labels
        assert "mine" in after.layer_frames
        assert after.problems == []
    assert len(judge.prompts) == asked


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("signals:\n  loops: off", "line 2: `loops` is not a key here; the nearest is `loop`"),
        ("signals:\n  loop:\n    repeat: 4", "line 3: .* the nearest is `repeats`"),
        ("signals:\n  loop: {repeats: 1}", "line 2: `repeats`: .* 2"),
    ],
)
def test_a_mistake_in_a_specs_signals_names_its_line(tmp_path, text, message):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(TransectError, match=message):
        load_spec(tmp_path / "spec.yaml")


def test_signals_at_their_defaults_leave_a_specs_hash_as_it_was(tmp_path):
    (tmp_path / "a.yaml").write_text("signals:\n  loop: on\n  cut_short:\n")
    assert load_spec(tmp_path / "a.yaml").hash == Spec(name="a").hash


def test_a_built_in_signal_that_raises_costs_only_itself(log, project, monkeypatch):
    monkeypatch.setattr("transect_site.measures.signals.rows._check_applies", fails_for_loops)
    with pytest.warns(UserWarning, match="signal loop, on .*KeyError"):
        results = transect(log, project=project, all_samples=True, build=False)
    failed = results.signal_coverage.query("status == 'failed'")
    assert rows(failed, "signal") == ["loop"] * len(results.transcript_info)


def fails_for_loops(signal, facts):
    if signal.name == "loop":
        raise KeyError("a fault")


def test_a_question_cannot_have_the_name_of_a_users_signal(log, project):
    spec = Spec(questions=[{"name": "Apology", "ask": "Does it apologise?"}])
    with pytest.raises(TransectError, match="Apology has the name of a signal"):
        transect(log, spec, project=project, all_samples=True, signals=[apology], build=False)


def test_an_occurrence_can_be_routine(log, project):
    def speaks(run):
        """The orchestrator takes one of its first two turns."""
        return [Occurrence([turn], "It spoke.", routine=turn.turn == 0) for turn in run.turns[:2]]

    found = transect(log, project=project, signals=[speaks], build=False).signals
    assert rows(found.query("signal == 'speaks'"), "turn", "routine") == [(0, True), (1, False)]
