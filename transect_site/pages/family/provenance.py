"""A family's provenance appendix: what went in, what was done to it, and how to do it again."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from transect_site.measures.tokens import total
from transect_site.pages.family.log_addresses import PlacedLog, place_logs
from transect_site.pages.family.reproduction import commands, spec_file
from transect_site.pages.family.rubric import spec_text
from transect_site.pages.family.runs import FamilyPool, FamilyRun
from transect_site.pages.templating import render_page
from transect_site.settings import Selection, SiteSettings
from transect_site.spec import Spec
from transect_site.store.records import Catalog, Source
from transect_site.store.redaction import Redactor


@dataclass(frozen=True)
class AbsentRun:
    """A run that a log holds, and that the family does not have from it."""

    sample_id: str
    epoch: int
    reason: str
    """One of `LeftOut`'s, or "family" if another family has it."""


@dataclass(frozen=True)
class InputLog:
    log: PlacedLog
    runs: int
    tokens: int | None
    left_out: list[AbsentRun]

    @property
    def totals_differ(self) -> bool:
        stated, is_whole = self.log.source.total_tokens, self.runs > 0 and not self.left_out
        return stated is not None and is_whole and stated != (self.tokens or 0)


def provenance_page(
    runs: Sequence[FamilyRun],
    catalog: Catalog,
    specs: dict[str, Spec],
    pools: Mapping[str, FamilyPool],
    settings: SiteSettings,
) -> str:
    entries = [run.entry for run in runs]
    used = {entry.source.path for entry in catalog.runs.values()}
    ours = {entry.source.path for entry in entries}
    # A log that gave no run belongs to no family, so every family's appendix names it.
    logs = [log for log in catalog.logs if log.source.path in ours or log.source.path not in used]
    sources = [entry.source for entry in entries]
    sources += [log.source for log in logs if log.source.path not in used]
    placed = place_logs(sources, Redactor(settings.redact, settings.redact_credentials, ()))
    layer_judges = {
        (run.entry.slug, name): judged.settings
        for run in runs
        for name, judged in run.judgements.items()
    }
    scans = Counter(run.summary.scan.id for run in runs)
    distinct_scans = {run.summary.scan.id: run.summary.scan for run in runs}
    redactions: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for record, counts in run.summary.redactions.items():
            for kind, number in counts.items():
                redactions[kind]["Run" if record == "Run" else "derived"] += number
    return render_page(
        "family/provenance.md",
        f"Provenance of {entries[0].family_name}",
        family=entries[0].family_name,
        inputs=_inputs(runs, catalog, placed),
        further_files={a: sha256 for log in placed.values() for a, sha256 in log.parts.items()},
        problems=[
            *(problem for log in logs for problem in log.all_problems),
            *(problem for run in runs for problem in run.summary.problems),
        ],
        specs=[(key, spec, spec_text(spec), spec_file(key)) for key, spec in specs.items()],
        pools=pools,
        scans=[(scan, scans[key]) for key, scan in distinct_scans.items()],
        layers=Counter((n, ref.asked, ref.code) for e in entries for n, ref in e.layers.items()),
        redactions=sorted(redactions.items()),
        settings=settings,
        selections=list(dict.fromkeys(_described(entry.selection) for entry in entries)),
        commands=list(commands(entries, catalog, placed, layer_judges, settings)),
    )


def _inputs(
    runs: Sequence[FamilyRun], catalog: Catalog, placed: Mapping[Source, PlacedLog]
) -> list[InputLog]:
    groups: dict[PlacedLog, list[FamilyRun]] = {log: [] for log in placed.values()}
    for run in runs:
        groups[placed[run.entry.source]].append(run)
    absent = _absent(catalog, runs[0].entry.family)
    return [
        InputLog(
            log,
            len(taken),
            total(run.summary.logged_tokens for run in taken),
            absent[log.source.path],
        )
        for log, taken in groups.items()
    ]


def _absent(catalog: Catalog, family: str) -> dict[str, list[AbsentRun]]:
    """What a family lacks of each log, by the log's path."""
    absent: dict[str, list[AbsentRun]] = defaultdict(list)
    # What one command passed over, another may have taken.
    taken = {(e.source.path, e.sample_id, e.epoch) for e in catalog.runs.values()}
    for log in catalog.logs:
        for run in log.left_out:
            if (log.source.path, run.sample_id, run.epoch) not in taken:
                absent[log.source.path].append(AbsentRun(run.sample_id, run.epoch, run.reason))
    for entry in catalog.in_order():
        if entry.family != family:
            absent[entry.source.path].append(AbsentRun(entry.sample_id, entry.epoch, "family"))
    return absent


def _described(selection: Selection) -> str:
    samples = f"Samples {', '.join(selection.samples)}" if selection.samples else "Every sample"
    epochs = {
        "all": "every epoch",
        "auto": "the first successful epoch of each, or else its first, which favours successes",
    }
    if isinstance(selection.epochs, str):
        return f"{samples}; {epochs[selection.epochs]}."
    return f"{samples}; epochs {', '.join(map(str, selection.epochs))}."
