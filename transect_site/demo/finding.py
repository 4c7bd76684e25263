"""The demo's finding, filled in with the names of the runs that were just played."""

from pathlib import Path
from string import Template

from transect_site.pages.folder import GeneratedFolder
from transect_site.project import Project
from transect_site.store.records import Entry
from transect_site.support.names import MAIN, digest, phase_reference

_TURNS_AROUND = 12


def write_finding(project: Project, entries: list[Entry]) -> None:
    store = project.store
    runs = {entry.slug: store.run(entry.slug, entry.text_key) for entry in entries}
    team = (entry for entry in entries if runs[entry.slug].model == "mockllm/team")
    good, _, bad = sorted(team, key=lambda entry: entry.epoch)

    def turn_saying(entry: Entry, words: str) -> int:
        return next(
            n for n, turn in enumerate(runs[entry.slug].lane_turns[MAIN]) if words in turn.text
        )

    doubt = turn_saying(good, "a baseline that is this good")
    mend = turn_saying(good, "Fixing the leak")
    phases = store.analysis(good.slug, good.analysis_key).tables.phases
    phase = next(phase for phase in phases if phase.turn_start <= mend <= phase.turn_end)
    page = Template(Path(__file__).with_suffix(".md").read_text(encoding="utf-8")).substitute(
        good=good.slug,
        bad=bad.slug,
        doubt=doubt,
        phase=phase_reference(phase.phase_index, phase.phase, phase.turn_start, phase.turn_end),
        first=doubt - _TURNS_AROUND,
        last=doubt + _TURNS_AROUND,
        excuse=turn_saying(bad, "suggests it is robust"),
    )
    GeneratedFolder(project.root / "content/demo").fill(digest(page), [("finding.md", page)])
