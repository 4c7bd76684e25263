"""The shapes that keys, tokens and passwords have in logs.

A look ahead that could cross the next match is bounded, or a long line of near misses would take
quadratic time.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from transect_site.support.patterns import UserPattern


@dataclass(frozen=True)
class SecretShape:
    kind: str
    hints: tuple[str, ...]
    """If there are any, every match starts with one of them, in upper or lower case."""
    pattern: re.Pattern[str] | UserPattern
    """Redacted whole, or its group `secret` if it has one."""
    lead: int = 0
    """The most characters that a match may have before its hint."""


# JSON spells a line break `\n`, so a letter may come right before a token.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_PASSWORD = r"pass(?:word|wd|phrase)"
_CERTAIN = rf"{_PASSWORD}|secret|(?:api|access|private|secret)[_-]?key|credentials?"
_POSSIBLE = rf"(?:{_CERTAIN}|pass|key|token|auth|authorization|cookie)s?(?:[_-](?:base|data))?"
_KEYS = (f"{kind}{joint}key" for kind in ("api", "access", "private") for joint in ("", "_", "-"))
_CERTAIN_HINTS = f"passw passphrase secret credential {' '.join(_KEYS)}"
_POSSIBLE_HINTS = f"{_CERTAIN_HINTS} pass key token auth cookie"
_NOT_A_PLACEHOLDER = r"(?![$<{\[(*%])"
_QUOTE = r"\\*[\"'`]"
_RANDOM = (
    r"(?!/)(?=[\w+/=.~-]{0,64}?(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z0-9]{12})"
    r"(?P<secret>[\w+/=.~-]{16,})"
)

CERTAIN_NAME = re.compile(rf"(?i).*(?:{_CERTAIN})")
POSSIBLE_NAME = re.compile(rf"(?i).*{_POSSIBLE}")


def _shape(kind: str, hints: str, pattern: str, lead: int = 0) -> SecretShape:
    return SecretShape(kind, tuple(hints.split()), re.compile(pattern), lead)


def _token(kind: str, hints: str, pattern: str) -> SecretShape:
    return _shape(kind, hints, _START + pattern)


def _assignment(name: str, hints: str, least: int) -> Iterable[SecretShape]:
    """A value that is given to a secret's name. A bare word could be a variable, so needs more."""
    given = rf"(?i:{name})(?:{_QUOTE}\]?)?(?:: str)?[ \t]*(?:=>|[=:])\**[ \t]*"
    quoted = rf"(?P<secret>\w[^\n\"'`\\]{{{least - 1},}}|[^\s\"'`\\]{{{least},}})"
    not_code = r"(?![\w.]{1,64}[(\[]|=)"
    bare = rf"{not_code}(?P<secret>[^\s\"'`\\]{{{least - 1},}}[^\s\"'`\\,;)])"
    for pattern in (
        rf"{given}{_QUOTE}{_NOT_A_PLACEHOLDER}{quoted}",
        rf"{given}{_NOT_A_PLACEHOLDER}(?=[^\s\"',;)]{{0,64}}\d){bare}",
        rf"(?:{name.upper()})={_NOT_A_PLACEHOLDER}{bare}",
    ):
        yield _shape("secret", hints, pattern)


CREDENTIALS = (
    # Tools put line numbers or file names before its lines, and an excerpt may lack its end.
    _shape(
        "private key",
        "-----begin",
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"(?:.{0,16000}?-----END [A-Z ]*-----|(?:[\w\s+/=\\:,.|→]|-(?!-))*)",
    ),
    _token("API key", "sk-", r"sk-(?:ant-[\w-]{8,}|(?=[\w-]{0,64}[A-Z\d])[\w-]{20,})"),
    _token("API key", "aiza", r"AIza[\w-]{30,}"),
    _token(
        "API key", "sk_live_ sk_test_ rk_live_ rk_test_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"
    ),
    _token("API key", "hf_ gsk_ xai- npm_", r"(?:hf_|gsk_|xai-|npm_)[A-Za-z0-9]{30,}"),
    _token("AWS key", "akia asia", r"(?:AKIA|ASIA)[A-Z0-9]{16}"),
    _token("token", "ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z0-9]{20,}"),
    _token("token", "github_pat_ glpat- pypi-age", r"(?:github_pat_|glpat-|pypi-AgE)[\w-]{20,}"),
    _token("token", "xox", r"xox[abeprs]-[A-Za-z0-9-]{10,}"),
    _token("token", "ya29.", r"ya29\.[\w.-]{20,}"),
    _token("token", "hooks.slack.com", r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    _token("token", "eyj", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}(?:\.[\w-]*)?"),
    _shape("token", ":aa", r"\d{8,10}:AA[\w-]{30,}", lead=10),  # Telegram's
    _token("token", "bearer", r"(?i:bearer) (?=\S*\d)(?P<secret>[\w.~+/=-]{16,})"),
    _token("token", "authorization", r"(?i:authorization\W{1,8}basic) (?P<secret>[\w+/=-]{8,})"),
    _shape("token", "://", rf"://(?=[\w-]+@){_RANDOM}"),
    _shape("password", "://", r"://[^\s/:@]*:(?![$<{\[])(?P<secret>[^\s/\"']+)@"),
    _token(
        "password",
        "curl",
        r"curl [^\n]{0,300}?(?<= )(?:-u|--user)[ =]?\\*[\"']?[\w.@-]*:"
        rf"{_NOT_A_PLACEHOLDER}(?P<secret>[^\s\"'\\]{{4,}})",
    ),
    _token(
        "password",
        "mysql",
        rf"mysql\w*(?: [^\n&|;]{{0,200}}?)? -p[\"']?{_NOT_A_PLACEHOLDER}(?P<secret>[^\s\"']{{4,}})",
    ),
    _shape(
        "password",
        "--pass",
        rf"--{_PASSWORD} [\"']?(?!-|[A-Z_]+\b){_NOT_A_PLACEHOLDER}(?P<secret>[^\s\"']{{4,}})",
    ),
    *_assignment(_CERTAIN, _CERTAIN_HINTS, least=6),
    *_assignment("token", "token", least=12),
    # Whatever the syntax: a value that looks random, soon after a word for a secret.
    _shape(
        "secret",
        _POSSIBLE_HINTS,
        rf"(?i:{_POSSIBLE}(?:\\n|[\W_]|\b(?:value|session\w*|token|is)\b){{1,24}}?)"
        rf"(?<!\w)(?!(?i:session)){_RANDOM}",
    ),
)
