"""The one way for text to leave the store for the site. Pages never see the store itself."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, wraps
from operator import is_
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin

from pydantic import JsonValue

from transect_site.measures.fields import run_fields
from transect_site.measures.overview import setup_text
from transect_site.measures.titles import titles
from transect_site.measures.tool_calls import placed_tools, short_command
from transect_site.run import Run
from transect_site.settings import SiteSettings
from transect_site.spec import Spec
from transect_site.store.aliases import Aliases
from transect_site.store.details import ProjectDetails
from transect_site.store.disk import Store
from transect_site.store.labels import RunLabels
from transect_site.store.notes.folder import NoteFolder
from transect_site.store.notes.placing import note_rows, with_notes, without_pieces
from transect_site.store.pieces import PieceRedactor
from transect_site.store.records import Analysis, Catalog, Entry
from transect_site.store.redaction import Redactor, inherited
from transect_site.store.references import References
from transect_site.store.signal_details import with_safe_details
from transect_site.support.model import VERBATIM, Model
from transect_site.support.problems import Problem
from transect_site.support.text import visible
from transect_site.tables.layers import LayerResult
from transect_site.tables.notes import NoteRow
from transect_site.tables.run_tables import Tables

M = TypeVar("M", bound=Model)
T = TypeVar("T")

_TITLE_OPENING = 30


class _IdRedactor(Redactor):
    """Gives a whole id its alias, so that ids which differ only in a secret still differ."""

    ids: Mapping[str, str]

    def named(self, name: str, value: str) -> str:
        return self.ids.get(value, super().named(name, value))


def kept_for_latest_run(read: Callable[["Door", Entry], T]) -> Callable[["Door", Entry], T]:
    """Read a run's records once, since its pages, its index and its summary ask in turn."""

    @wraps(read)
    def once(door: "Door", entry: Entry) -> T:
        if door._latest[0] != entry:
            door._latest = entry, {}
        records = door._latest[1]
        if read not in records:
            records[read] = read(door, entry)
        return cast(T, records[read])

    return once


class Door:
    """Reads records from the store, with every piece of text in them cleaned and redacted.

    The entries that its methods take are those of its own catalog, under their public names.
    """

    def __init__(self, store: Store, settings: SiteSettings) -> None:
        self._store, self._settings = store, settings
        self.transcripts = settings.transcripts
        self._counts: dict[str, dict[str, Counter[str]]] = defaultdict(dict)
        self._secrets: dict[str, dict[str, str]] = {}
        self._lanes: dict[str, dict[str, str]] = {}
        """The aliases of each run's lanes."""
        self._latest: tuple[Entry | None, dict[object, object]] = None, {}
        self._specs: dict[str, Spec] = {}
        self._reference_sets: dict[str, References] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a door of its own."""
        return Door, (self._store, self._settings)

    def size(self, entries: Iterable[Entry]) -> int:
        """The bytes that these runs take in the store."""
        return sum(
            self._store.run_size(self._stored_slug(entry), entry.text_key) for entry in entries
        )

    @cached_property
    def _stored(self) -> Catalog:
        return self._store.catalog()

    @cached_property
    def _details(self) -> ProjectDetails:
        return ProjectDetails(self._store)

    @cached_property
    def details_problems(self) -> list[Problem]:
        """The rows of `runs.csv` that name no run, or disagree."""
        redactor = self._redactor({f for e in self._stored.runs.values() for f in e.source.folders})
        addresses = self.aliases.runs | self.aliases.families
        renamed = (self.aliases.applied(found, addresses) for found in self._details.problems)
        return [_through(problem, redactor) for problem in renamed]

    @cached_property
    def aliases(self) -> Aliases:
        return Aliases(self._stored, self._settings.redact, self._settings.redact_credentials)

    @cached_property
    def _stored_slugs(self) -> dict[str, str]:
        return {public: stored for stored, public in self.aliases.runs.items()}

    def _stored_slug(self, entry: Entry) -> str:
        return self._stored_slugs.get(entry.slug, entry.slug)

    @cached_property
    def catalog(self) -> Catalog:
        catalog, aliases = self._stored, self.aliases
        variants = (aliases.applied(variant, aliases.runs) for variant in catalog.variants)
        public = {
            "runs": {entry.slug: entry for entry in map(self.public_entry, catalog.runs.values())},
            "rubrics": {aliases.families.get(f, f): keys for f, keys in catalog.rubrics.items()},
            "first_uses": {aliases.families.get(f, f): x for f, x in catalog.first_uses.items()},
            "logs": tuple(_through(x, self._redactor(x.source.folders)) for x in catalog.logs),
            "variants": tuple(_through(variant, self._redactor()) for variant in variants),
            # The remembered settings may hold the very secrets that they are there to redact.
            "site": {},
        }
        return catalog.model_copy(update=public)

    def public_entry(self, entry: Entry) -> Entry:
        """An entry of the store as this door's catalog has it, with what `runs.csv` adds."""
        aliases = self.aliases
        addresses = {
            "notes_key": NoteFolder(self._store).key(entry.slug),
            "slug": aliases.runs.get(entry.slug, entry.slug),
            "family": aliases.families.get(entry.family, entry.family),
        }
        entry = aliases.applied(self._details.applied(entry), {}).model_copy(update=addresses)
        return _through(entry, self._redactor(entry.source.folders))

    @kept_for_latest_run
    def run(self, entry: Entry) -> Run:
        run = self._store.run(self._stored_slug(entry), entry.text_key)
        self._note_lanes(entry, ((lane.id, lane.name) for lane in run.subagents))
        redactor = self._counting(entry, Run)
        self._secrets[entry.slug] = redactor.found
        return _through(self._renamed(entry, run), redactor)

    @kept_for_latest_run
    def analysis(self, entry: Entry) -> Analysis:
        redactor = self._quoting(entry, Analysis)
        analysis = self._store.analysis(self._stored_slug(entry), entry.analysis_key)
        analysis = with_notes(_through(self._renamed(entry, analysis), redactor), self.notes(entry))
        if not self._counts[entry.slug][Run.__name__]:
            return analysis
        run, knowing = self.run(entry), self._redactor(entry.source.folders)
        knowing.remember(self._secrets[entry.slug])
        safe = (knowing.text(title.text) for title in titles(run))
        telling = [text for text in safe if not text.startswith("[REDACTED: ")]
        analysis = with_safe_details(analysis, run, self.spec(entry.spec_key).signals)
        analysis = _with_safe_commands(_with_safe_fields(analysis, run), run)
        pieces = PieceRedactor(self._secrets[entry.slug], run)
        return pieces.analysis(_with_titles_among(analysis, telling))

    @kept_for_latest_run
    def layers(self, entry: Entry) -> list[LayerResult]:
        redactor, slug = self._quoting(entry, LayerResult), self._stored_slug(entry)
        stored = (self._store.layer(slug, ref.key) for ref in entry.layers.values())
        results = [_through(self._renamed(entry, result), redactor) for result in stored]
        if not (results and self._counts[entry.slug][Run.__name__]):
            return results
        return list(map(PieceRedactor(self._secrets[entry.slug], self.run(entry)).layer, results))

    @kept_for_latest_run
    def tables(self, entry: Entry) -> Tables:
        return entry.tables_of(self.analysis(entry), self.layers(entry))

    def notes(self, entry: Entry) -> list[NoteRow]:
        """Readers' notes on a run. Their quotes are looked for in its redacted text."""
        if not (notes := NoteFolder(self._store).of_run(self._stored_slug(entry))):
            return []
        rows = _value(
            note_rows(notes, self.run(entry), entry.folder), self._quoting(entry, NoteRow)
        )
        pieces = PieceRedactor(self._secrets[entry.slug], self.run(entry))
        return [without_pieces(row, pieces) for row in rows]

    def labels(self, entry: Entry, analysis_key: str, layer_keys: Iterable[str] = ()) -> RunLabels:
        """The labels in any analysis of a run. They quote nothing, so the run is not loaded."""
        layers = (self._store.layer(self._stored_slug(entry), key) for key in layer_keys)
        labels = RunLabels.of(self._stored_analysis(entry, analysis_key), layers)
        return _through(self._renamed(entry, labels), self._redactor(entry.source.folders))

    def _stored_analysis(self, entry: Entry, key: str) -> Analysis:
        analysis = self._store.analysis_as_made(self._stored_slug(entry), key)
        self._note_lanes(entry, ((sub.lane, sub.name) for sub in analysis.tables.subagents))
        return analysis

    def _note_lanes(self, entry: Entry, lanes: Iterable[tuple[str, str]]) -> None:
        self._lanes.setdefault(entry.slug, {}).update(self.aliases.lanes(lanes))

    def addresses(self, entry: Entry) -> dict[str, str]:
        """The aliases of a run and of its lanes, by their names in the store."""
        if entry.slug not in self._lanes:
            self._stored_analysis(entry, entry.analysis_key)
        stored = self._stored_slug(entry)
        return self._lanes[entry.slug] | ({stored: entry.slug} if stored != entry.slug else {})

    def _renamed(self, entry: Entry, record: M) -> M:
        return self.aliases.applied(record, self.addresses(entry))

    def _quoting(self, entry: Entry, record: type[Model]) -> Redactor:
        """A redactor for a record that quotes a run. It must know the run's secrets first."""
        if entry.slug not in self._secrets:
            self.run(entry)
        redactor = self._counting(entry, record)
        redactor.remember(self._secrets[entry.slug])
        return redactor

    def spec(self, key: str) -> Spec:
        if key not in self._specs:
            # A Spec may name the runs that it was developed on.
            spec = self.aliases.applied(self._store.spec(key), self.aliases.runs)
            self._specs[key] = _through(spec, self._redactor())
        return self._specs[key]

    def references(self, key: str) -> References:
        if key not in self._reference_sets:
            stored, runs = self._store.references(key), self.aliases.runs
            labels = []
            for label in stored.labels:
                entry = self.catalog.runs.get(runs.get(label.run, label.run))
                labels.append(self._renamed(entry, label) if entry else label)
            renamed = self.aliases.applied(stored.model_copy(update={"labels": ()}), runs)
            renamed = renamed.model_copy(update={"labels": tuple(labels)})
            self._reference_sets[key] = _through(renamed, self._redactor())
        return self._reference_sets[key]

    def all_references(self) -> list[References]:
        return [self.references(key) for key in self.catalog.references.values()]

    def text(self, text: str, entries: Iterable[Entry]) -> str:
        """Redact text from outside the store, such as an error's, that may quote these runs."""
        entries = list(entries)
        redactor = self._redactor({folder for e in entries for folder in e.source.folders})
        for entry in entries:
            redactor.remember(self._secrets.get(entry.slug, {}))
        return redactor.text(visible(text))

    def redactions(self, entry: Entry) -> dict[str, dict[str, int]]:
        """What was redacted from each type of record that has been read, by kind."""
        return {record: dict(sorted(n.items())) for record, n in self._counts[entry.slug].items()}

    def _counting(self, entry: Entry, record: type[Model]) -> Redactor:
        redactor = self._redactor(entry.source.folders)
        self._counts[entry.slug][record.__name__] = redactor.counts
        return redactor

    def _redactor(self, folders: Iterable[str] = ()) -> Redactor:
        redactor = _IdRedactor(self._settings.redact, self._settings.redact_credentials, folders)
        redactor.ids = self.aliases.ids
        if self.aliases.in_file_names:
            redactor.remember(self.aliases.in_file_names)
        return redactor


def _with_safe_commands(analysis: Analysis, redacted: Run) -> Analysis:
    """A command may be cut in the middle of a secret, so cut the redacted one instead."""
    calls = tuple(
        row.model_copy(update={"command": short_command(tool)})
        for row, (_, tool) in zip(analysis.tables.tool_calls, placed_tools(redacted), strict=True)
    )
    tables = analysis.tables.model_copy(update={"tool_calls": calls})
    return analysis.model_copy(update={"tables": tables})


def _with_safe_fields(analysis: Analysis, redacted: Run) -> Analysis:
    """A field's name may give its value away, and a folder's last name is cut from a path."""
    logged = {row.field for row in analysis.tables.fields}
    fields = tuple(row for row in run_fields(redacted) if row.field in logged)
    # In JSON, a secret may be spelt so that no pattern knows it.
    info = analysis.tables.info.model_copy(update={"setup": setup_text(redacted)})
    tables = analysis.tables.model_copy(update={"fields": fields, "transcript_info": (info,)})
    return analysis.model_copy(update={"tables": tables})


def _with_titles_among(analysis: Analysis, safe: list[str]) -> Analysis:
    """A title may be cut from the middle of a secret, where no pattern would know it.

    So each gives way to the `safe` one with the same opening, made from the redacted run.
    """
    checked = []
    for title in analysis.titles:
        alike = (text for text in safe if text[:_TITLE_OPENING] == title.text[:_TITLE_OPENING])
        text = title.text if title.text in safe else next(alike, "")
        checked.append(title.model_copy(update={"text": text}))
    return analysis.model_copy(update={"titles": tuple(checked)})


def _through(record: M, redactor: Redactor) -> M:
    changes = {
        name: after
        for name in _text_fields(type(record))
        if (before := getattr(record, name)) and (after := _value(before, redactor)) is not before
    }
    return record.model_copy(update=changes) if changes else record


def _value(value: Any, redactor: Redactor, name: str = "") -> Any:
    """What holds no secret comes back as the very same object, so its cached facts still hold."""
    if isinstance(value, str):
        return redactor.named(name, visible(value))
    if isinstance(value, Model):
        return _through(value, redactor)
    if isinstance(value, dict):
        keys = [_value(key, redactor) for key in value]
        items = [_value(item, redactor, inherited(name, key)) for key, item in value.items()]
        is_same = all(map(is_, keys, value)) and all(map(is_, items, value.values()))
        return value if is_same else dict(zip(keys, items, strict=True))
    if isinstance(value, tuple | list):
        items = [_value(item, redactor, name) for item in value]
        return value if all(map(is_, items, value)) else type(value)(items)
    if name and type(value) is int and (text := redactor.named(name, str(value))) != str(value):
        return text
    return value


@cache
def _text_fields(record: type[Model]) -> list[str]:
    """Any field that can hold text goes through, unless it is declared `Verbatim`."""
    return [
        name
        for name, field in record.model_fields.items()
        if VERBATIM not in field.metadata and _holds_text(field.annotation)
    ]


def _holds_text(annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal or (origin is Annotated and VERBATIM in arguments):
        return False
    if origin is not None:
        return any(map(_holds_text, arguments))
    is_record = isinstance(annotation, type) and issubclass(annotation, Model)
    return is_record or annotation in (str, JsonValue)
