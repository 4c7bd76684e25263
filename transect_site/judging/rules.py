"""The judge that needs no model: a Spec's `match` rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from transect_site.run import ToolUse
from transect_site.settings import RULES, RULES_ON_TEXT, RULES_ON_TOOLS
from transect_site.spec import Rule
from transect_site.spec.vocabulary import Vocabulary
from transect_site.text import as_text, clip

ARGUMENT_CHARS = 2_000

_FLAGS = re.IGNORECASE | re.MULTILINE


@dataclass(frozen=True)
class Evidence:
    """What an agent said and did."""

    text: str
    tools: Sequence[ToolUse]

    @cached_property
    def calls(self) -> list[tuple[str, str]]:
        """Each call's name and arguments. One line each, so file content cannot pose as one."""
        return [
            (
                tool.name,
                "\n".join(
                    f"{name}: {as_text(value)[:ARGUMENT_CHARS].replace(chr(10), ' ; ')}"
                    for name, value in tool.arguments.items()
                ),
            )
            for tool in self.tools
        ]


def _reads_tools(rule: Rule) -> bool:
    return bool(rule.tool or rule.arguments)


class RuleJudge:
    def __init__(self, name: str, vocabulary: Vocabulary) -> None:
        self._fallback = vocabulary.fallback if name == RULES else None
        rules = [
            (category.label, number, rule)
            for category in vocabulary.categories
            for number, rule in enumerate(category.match, start=1)
            if not (name == RULES_ON_TOOLS and rule.text)
            and not (name == RULES_ON_TEXT and _reads_tools(rule))
        ]
        # By priority, then what was done before what was said, then in the Spec's order.
        self._rules = sorted(rules, key=lambda r: (-r[2].priority, not _reads_tools(r[2])))

    def decide(self, evidence: Evidence) -> tuple[str | None, str]:
        """Return a label and the reason for it. The label is None for an abstention."""
        for label, number, rule in self._rules:
            if found := _match(rule, evidence):
                return label, f"Rule {number} of {label} matched {found}."
        return self._fallback, "No rule matched."


def _match(rule: Rule, evidence: Evidence) -> str | None:
    """Say what a rule matched, if all its patterns do."""
    found = []
    if _reads_tools(rule):
        found.append(next(filter(None, (_call(rule, *call) for call in evidence.calls)), None))
    if rule.text:
        said = re.search(rule.text, evidence.text, _FLAGS)
        found.append(said and f"the words {_quoted(said)}")
    return " and ".join(map(str, found)) if all(found) else None


def _call(rule: Rule, name: str, arguments: str) -> str | None:
    if rule.tool and not re.fullmatch(rule.tool, name, _FLAGS):
        return None
    if not rule.arguments:
        return f"the tool {name}"
    given = re.search(rule.arguments, arguments, _FLAGS)
    return given and f"{_quoted(given)} in a call of {name}"


def _quoted(match: re.Match[str]) -> str:
    """Quote whole words, since part of a credential would escape redaction."""
    before = re.split(r"\s", match.string[max(match.start() - 200, 0) : match.start()])[-1]
    after = re.split(r"\s", match.string[match.end() : match.end() + 200])[0]
    return f"“{clip(before + match[0] + after, 100)}”"
