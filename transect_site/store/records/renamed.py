"""Reading the fields that an older format named otherwise."""

from pydantic import AliasChoices


def key_field_names(name: str) -> AliasChoices:
    """Format 1 wrote the name of a key without `_key`."""
    return AliasChoices(f"{name}_key", name)
