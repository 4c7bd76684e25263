from transect_site import Spec

from helpers import Agent, rows, run_folders, soup
from judges import Judge, spelling

SPEC = Spec(name="letters", phases=["A", "B", {"label": "C", "ops": True}])


def test_transitions_skip_operations_and_merge_repeats(judged, project):
    samples = spelling("CAACABBCAB").sample(id=1), spelling("CACA").sample(id=2)
    table = judged(*samples, judges=[Judge()], spec=SPEC).layer_frames["transitions"]
    assert rows(table, "sample_id", "source", "source_turn", "target", "turn") == [
        ("1", "A", 4, "B", 5),
        ("1", "B", 6, "A", 8),
        ("1", "A", 8, "B", 9),
    ]
    pages = [soup(folder / "index.html") for folder in run_folders(project)]
    assert [bool(page.select("#layer-transitions")) for page in pages] == [True, False]


def test_proximity_counts_from_the_turn_that_saw_the_event(judged):
    # The only new phase starts at turn 12, so turns 10 to 12 are within 3, and 3 to 12 within 10.
    lead = Agent()
    for turn, letter in enumerate("A" * 12 + "B" * 9):
        if turn in (2, 3, 9, 10):
            lead.hears("Go on.", "operator")
        if turn in (12, 13):
            lead.compacts()
        lead.says(f"letter {letter}")
    tables = judged(lead.hears("Late.", "operator"), judges=[Judge()], spec=SPEC).layer_frames
    assert rows(tables["event_proximity"], "turn", "within_3", "within_10", "same_phase") == [
        (2, False, False, True),
        (3, False, True, True),
        (9, False, True, True),
        (10, True, True, True),
        (12, True, True, False),
        (13, False, False, True),
    ]
    counts = tables["event_proximity.counts"].round(9)
    # Of the 20 places between turns, 3 and 10 are that near, and 19 lie inside a phase. Four
    # events have P(more than 2 within 3) = 0.012, and two have P(none inside) = 0.0025.
    assert rows(counts, "count", "events", "expected", "chance_low", "chance_high") == [
        (1, 4, 0.6, 0, 2),
        (3, 4, 2.0, 0, 4),
        (1, 2, 0.3, 0, 1),
        (1, 2, 1.0, 0, 2),
        (1, 2, 1.9, 1, 2),
    ]
