"""Finding secrets in text, and putting a visible mark in their place."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

# JSON spells a line break `\n`, so a letter may come right before a token.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_SECRET_NAME = r"pass(?:word|wd|phrase)|secret|(?:api|access|private|secret)[_-]?key|credentials?"
_NAME_HINTS = ("pass", "secret", "key", "credential", "token")
_NOT_A_PLACEHOLDER = r"(?![$<{\[(*%])"


@dataclass(frozen=True)
class _Shape:
    kind: str
    hints: tuple[str, ...]
    """It can match only if the lower-cased text holds one of these, which is quick to test."""
    pattern: re.Pattern[str]
    """Redacted whole, or its group `secret` if it has one."""


def _token(kind: str, hints: str, pattern: str) -> _Shape:
    return _Shape(kind, tuple(hints.split()), re.compile(_START + pattern))


def _assignment(name: str, least: int) -> Iterable[_Shape]:
    """A value that is given to a secret's name. A bare word could be a variable, so needs more."""
    given = rf"(?i:{name})\\?[\"']?[ \t]*[=:][ \t]*"
    bare = rf"{_NOT_A_PLACEHOLDER}(?P<secret>[\w.+/@!#~=-]{{{least},}})(?![\w.+/@!#~=(\[-])"
    for pattern in (
        rf"{given}\\?[\"']{_NOT_A_PLACEHOLDER}(?P<secret>[^\s\"'\\]{{{least},}})",
        rf"{given}(?=[A-Za-z_.+/@!#~=-]*\d){bare}",
        rf"(?:{name.upper()})={bare}",
    ):
        yield _Shape("secret", _NAME_HINTS, re.compile(pattern))


_CREDENTIALS = (
    # A digest may have cut the block short, so its last line is optional.
    _Shape(
        "private key",
        ("private key",),
        re.compile(
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
            r"(?:[\w\s+/=\\:,]|-(?!-))*(?:-----END [A-Z ]*-----)?"
        ),
    ),
    _token("API key", "sk-", r"sk-(?=[\w-]*[A-Z\d])[\w-]{20,}|" + _START + r"sk-ant-[\w-]{8,}"),
    _token("API key", "aiza", r"AIza[\w-]{30,}"),
    _token("API key", "_live_ _test_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    _token("API key", "hf_ gsk_ xai- npm_", r"(?:hf_|gsk_|xai-|npm_)[A-Za-z0-9]{30,}"),
    _token("AWS key", "akia asia", r"(?:AKIA|ASIA)[A-Z0-9]{16}"),
    _token("token", "ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{20,}"),
    _token("token", "github_pat_ glpat- pypi-age", r"(?:github_pat_|glpat-|pypi-AgE)[\w-]{20,}"),
    _token("token", "xox", r"xox[abeprs]-[A-Za-z0-9-]{10,}"),
    _token("token", "hooks.slack.com", r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    _token("token", "eyj", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}(?:\.[\w-]*)?"),
    _Shape("token", (":aa",), re.compile(r"\d{8,10}:AA[\w-]{30,}")),  # Telegram's
    _token("token", "bearer", r"(?i:bearer) (?=\S*\d)(?P<secret>[\w.~+/=-]{16,})"),
    _token(
        "token",
        "authorization",
        r"(?i:authorization\W{1,6}(?:basic|token)) (?P<secret>[\w+/=-]{8,})",
    ),
    _Shape("password", ("://",), re.compile(r"://[^\s/:@]*:(?![$<{\[])(?P<secret>[^\s/@\"']+)@")),
    _Shape(
        "secret",
        ("pass",),
        re.compile(r"(?i:pass(?:word|wd|phrase))\\?[\"']? ?[=:] ?\\?[\"'](?P<secret>\w[\w ]{5,})"),
    ),
    *_assignment(_SECRET_NAME, least=6),
    *_assignment("token", least=12),
)
_SECRET_KEY = re.compile(rf"(?i).*(?:{_SECRET_NAME}|token)")


class Redactor:
    def __init__(self, patterns: Iterable[str], credentials: bool, folders: Iterable[str]) -> None:
        """`folders` are those of the machine that read the log."""
        self.counts: Counter[str] = Counter()
        self._credentials = credentials
        self._shapes = [_Shape("pattern", ("",), re.compile(pattern)) for pattern in patterns]
        self._shapes += _CREDENTIALS if credentials else ()
        # A folder such as /root or /tmp names nobody, and an agent's sandbox has one too.
        telling = [folder for folder in folders if len(PurePath(folder).parts) > 2]
        for folder in sorted(telling, key=len, reverse=True):
            for written in dict.fromkeys([folder, folder.replace("\\", "\\\\")]):
                pattern = re.compile(re.escape(written) + r"(?![\w-])")
                self._shapes.append(_Shape("local path", (written.lower(),), pattern))

    def text(self, text: str) -> str:
        """Find every secret first, so that removing one cannot hide another that overlaps it."""
        lowered = text.lower()
        found = sorted(
            (*match.span(shape.pattern.groupindex.get("secret", 0)), shape.kind)
            for shape in self._shapes
            if any(map(lowered.__contains__, shape.hints))
            for match in shape.pattern.finditer(text)
        )
        pieces, done = [], 0
        for start, end, kind in found:
            if done <= start < end:
                pieces += [text[done:start], f"[REDACTED: {kind}]"]
                self.counts[kind] += 1
            done = max(done, end) if start < end else done
        return "".join([*pieces, text[done:]]) if pieces else text

    def named(self, name: str, value: str) -> str:
        """Redact a value knowing its name, as that of a tool's argument."""
        if not (self._credentials and _SECRET_KEY.fullmatch(name)):
            return self.text(value)
        return self.text(f'{name}="{value}"').partition('="')[2].removesuffix('"')
