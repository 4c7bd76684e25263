"""The record of the vocabulary that a judged scanner used."""

from transect_site.spec.vocabulary import Vocabulary
from transect_site.tables.judged import LabelDefinition


def definitions(vocabulary: Vocabulary) -> tuple[LabelDefinition, ...]:
    return tuple(
        LabelDefinition(
            surface=vocabulary.surface,
            label=category.label,
            description=category.description,
            ops=category.label == vocabulary.operational,
            added=category.label in vocabulary.added,
        )
        for category in vocabulary.categories
    )
