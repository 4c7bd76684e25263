"""All that a run's pages are made from, after it has passed the door."""

from transect_site.pages.answers import by_judges, shown_questions
from transect_site.pages.audit.judgements import judgements_of
from transect_site.pages.links import Links, run_title
from transect_site.pages.palette import Labels, linked, run_palette
from transect_site.pages.transcript.abridge import abridged, with_abridged_signals
from transect_site.settings import SiteSettings
from transect_site.store.door import Door
from transect_site.store.records import Entry


class RunView:
    def __init__(self, entry: Entry, door: Door, settings: SiteSettings) -> None:
        self.entry = entry
        self.run = door.run(entry)
        self.abridged_run = abridged(self.run, settings.transcripts)
        self.analysis = door.analysis(entry)
        self.layers = door.layers(entry)
        self.whole_tables = door.tables(entry)
        self.tables = with_abridged_signals(self.whole_tables, self.run, settings.transcripts)
        self.run_title = run_title(entry, self.tables.info.title)
        self.tags = [group for layer in self.layers for group in layer.tags if group.points]
        self.all_judged = judgements_of(self.analysis, self.layers)
        self.judged = next((one for one in self.all_judged if one.are_phases_and_roles), None)
        """The phases and roles, if the Spec was put to any judge."""
        self.judged_layers = [one for one in self.all_judged if one.layer is not None]
        self.questions = shown_questions(self.all_judged)
        self.questions_by_judges = by_judges(self.questions)
        self.links = Links(self.run, entry, settings.viewer_url)
        self.palette = run_palette(door, entry)

    def labels(self, to_family: str) -> dict[str, Labels]:
        return linked(self.palette, self.entry.spec_key, to_family, self.all_judged)
