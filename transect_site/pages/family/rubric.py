"""A family's rubric page: each version of its Spec, how it was used, and what changed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import yaml

from transect_site.pages.audit.judgements import SURFACES, Rubric
from transect_site.pages.diff import Element, stretches
from transect_site.pages.family.runs import FamilyRun
from transect_site.pages.palette import Labels, Palette, linked
from transect_site.pages.templating import render_page
from transect_site.reliability.audit import JudgedItem, clearest_by_label
from transect_site.spec import Category, Spec
from transect_site.spec.vocabulary import vocabularies
from transect_site.store.comparisons import current_last
from transect_site.store.records import Comparison, Entry

_EXAMPLES = 3


@dataclass(frozen=True)
class Change:
    subject: str
    words: list[tuple[Element, str]]


def _examples(runs: Sequence[FamilyRun]) -> dict[tuple[str, str, str | None], list[JudgedItem]]:
    """The clearest items, by rubric, question and label. No two are alike or from one run."""
    found: dict[tuple[str, str, str | None], list[JudgedItem]] = defaultdict(list)
    for run in runs:
        for name, judged in run.judgements.items():
            items = run.pooled(judged).items(judged.questions[name])
            for label, item in clearest_by_label(items).items():
                kept = found[judged.rubric, name, label]
                if all(item.answer.digest != other.answer.digest for other in kept):
                    kept[:] = sorted([*kept, item], key=lambda x: x.clarity, reverse=True)[
                        :_EXAMPLES
                    ]
    return found


def _layer_rubrics(runs: Sequence[FamilyRun], palette: Palette) -> list[tuple[Rubric, Labels]]:
    found: dict[tuple[str, str], tuple[Rubric, Labels]] = {}
    for run in runs:
        for name, rubric in run.rubrics.items():
            if name not in SURFACES:
                labels = Labels(palette[name], rubric.key, name, "")
                found.setdefault((name, rubric.key), (rubric, labels))
    return list(found.values())


def spec_text(spec: Spec) -> str:
    """The Spec as YAML that loads to the same hash."""
    fields = spec.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=100)


def rubric_page(
    entries: Sequence[Entry],
    runs: Sequence[FamilyRun],
    specs: dict[str, Spec],
    palette: Palette,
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
            "changes": spec_changes(specs[before], specs[key]) if before else None,
            "comparison": revisions.get(key),
            "unversioned": any(specs[key].revises_silently(specs[old]) for old in keys[:place]),
        }
        for place, (before, key) in enumerate(zip([None, *keys], keys, strict=False))
    ]
    family = entries[0].family_name
    context = {
        "family": family,
        "versions": versions[::-1],
        "examples": _examples(runs),
        "surfaces": SURFACES,
        "layers": _layer_rubrics(runs, palette),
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


def spec_changes(old: Spec, new: Spec) -> list[Change]:
    return list(changes(_described(old), _described(new)))


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[Change]:
    """The differences between two sets of texts, which are given by subject."""
    for subject in dict.fromkeys([*after, *before]):
        was, now = before.get(subject, "").split(), after.get(subject, "").split()
        if was != now:
            fate = "" if was and now else ", added" if now else ", removed"
            parts = stretches(was, now, autojunk=False)
            yield Change(subject + fate, [(element, " ".join(words)) for element, words in parts])
