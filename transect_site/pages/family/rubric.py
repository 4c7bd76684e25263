"""A family's rubric page: each version of its Spec, how it was used, and what changed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import yaml

from transect_site.pages.audit.judgements import SURFACES
from transect_site.pages.diff import Element, stretches
from transect_site.pages.palette import Labels, Palette, linked
from transect_site.pages.templating import render_page
from transect_site.reliability.audit import Unit
from transect_site.spec import Category, Spec
from transect_site.spec.vocabulary import vocabularies
from transect_site.store.records import Comparison, Entry
from transect_site.support.text import clip

_EXAMPLES = 3


@dataclass(frozen=True)
class Change:
    subject: str
    words: list[tuple[Element, str]]


@dataclass(frozen=True)
class LayerRubric:
    title: str
    question: str
    definitions: dict[str, str]
    labels: Labels


@dataclass
class Examples:
    """The clearest units for each label under each Spec, no two alike or from one run."""

    _found: dict[tuple[str, str, str], list[Unit]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, spec: str, surface: str, units: Sequence[Unit]) -> None:
        best: dict[str | None, Unit] = {}
        for unit in sorted(units, key=_clarity, reverse=True):
            if unit.basis == "judged":
                best.setdefault(unit.label, unit)
        for label, unit in best.items():
            kept = self._found[spec, surface, label or ""]
            if _excerpt(unit) not in map(_excerpt, kept):
                kept[:] = sorted([*kept, unit], key=_clarity, reverse=True)[:_EXAMPLES]

    def of(self, spec: str, surface: str, label: str) -> list[Unit]:
        return self._found[spec, surface, label]


def _excerpt(unit: Unit) -> str:
    return clip(re.sub(r"\ATURN \d+\n", "", unit.decided.digest or ""), 150)


def _clarity(unit: Unit) -> tuple[float, ...]:
    decided = unit.decided
    return -(decided.disagreement or 0), decided.voters or 0, decided.confidence or 0


def spec_text(spec: Spec) -> str:
    """The Spec as YAML that loads to the same hash."""
    fields = spec.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=100)


def current_last(specs: Iterable[str], entries: Iterable[Entry]) -> list[str]:
    """Order a family's Specs so that the last is one that its runs are under.

    Older stores list a Spec where it was first used, even if the family has since gone back to it.
    """
    keys, in_use = list(specs), {entry.spec_key for entry in entries}
    current = next((key for key in reversed(keys) if key in in_use), None)
    return sorted(keys, key=lambda key: key == current)


def rubric_page(
    entries: Sequence[Entry],
    specs: dict[str, Spec],
    examples: Examples,
    palette: Palette,
    layers: Sequence[LayerRubric],
    revisions: Mapping[str, Comparison],
) -> str:
    """`specs` are by hash, in the catalog's order."""
    keys = current_last(specs, entries)
    versions = [
        {
            "key": key,
            "spec": specs[key],
            "vocabularies": vocabularies(specs[key]),
            "palette": linked(palette, key, ""),
            "runs": sum(entry.spec_key == key for entry in entries),
            "shown": [entry for entry in entries if entry.spec_key == key and entry.judging],
            "earlier": [
                e for e in entries if key in e.judged_under and (e.spec_key != key or not e.judging)
            ],
            "changes": list(changes(specs[before], specs[key])) if before else None,
            "comparison": revisions.get(key),
            "unversioned": any(specs[key].revises_silently(specs[old]) for old in keys[:place]),
        }
        for place, (before, key) in enumerate(zip([None, *keys], keys, strict=False))
    ]
    family = entries[0].family_name
    context = {
        "family": family,
        "versions": versions[::-1],
        "examples": examples,
        "excerpt": _excerpt,
        "surfaces": SURFACES,
        "layers": layers,
    }
    return render_page("family/rubric.md", f"Rubric of {family}", (), **context)


def _described(spec: Spec) -> dict[str, str]:
    parts = {
        "Context": spec.context,
        "Validation": spec.validation or "",
        "Title": spec.title or "",
    }
    parts |= {"Sources": " ".join(spec.sources), "Contributors": ", ".join(spec.contributors)}
    parts["Developed on"] = ", ".join(spec.developed_on)
    parts["Outcome"] = f"{spec.outcome.scorer} ≥ {spec.outcome.threshold:g}" if spec.outcome else ""
    parts["Extra"] = yaml.safe_dump(spec.extra, allow_unicode=True) if spec.extra else ""
    for surface, vocabulary in vocabularies(spec).items():
        noun = "Phase" if surface == "phases" else "Role"
        parts[f"{SURFACES[surface]}, in order"] = " ".join(
            f"{label};" for label in vocabulary.labels
        )
        for category in vocabulary.categories:
            operational = " (operational)" if category.label == vocabulary.operational else ""
            parts[f"{noun} {category.label}"] = (
                category.description or "(no definition)"
            ) + operational
            parts[f"Rules of {noun.lower()} {category.label}"] = _rules(category)
    return parts


def _rules(category: Category) -> str:
    written = (rule.model_dump(exclude_defaults=True).items() for rule in category.match)
    return " | ".join(" ".join(f"{key}: {value}" for key, value in rule) for rule in written)


def changes(old: Spec, new: Spec) -> Iterator[Change]:
    before, after = _described(old), _described(new)
    for subject in dict.fromkeys([*after, *before]):
        was, now = before.get(subject, "").split(), after.get(subject, "").split()
        if was != now:
            fate = "" if was and now else ", added" if now else ", removed"
            parts = stretches(was, now, autojunk=False)
            yield Change(subject + fate, [(element, " ".join(words)) for element, words in parts])
