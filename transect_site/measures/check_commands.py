"""Telling a command that checks the agent's work from one that edits, installs or looks around."""

import posixpath
import re
import sys
from collections.abc import Mapping

from transect_site.measures.shell.syntax import SimpleCommand
from transect_site.tables.checks import CheckKind

_LAUNCHER = re.compile(
    r"\A(?:(?:(?:uv|poetry|pipenv|pdm|hatch|pixi|conda) run(?: -n \S+| --?[\w-]+)*"
    r"|(?:bundle|pnpm|npm) exec|npx(?: -y)?|bunx|xvfb-run(?: -a)?|coverage run) )+"
)
_PYTHON_OPTIONS = re.compile(r"\A(?:python[\d.]*)(?: -[uBOIsEb]+| -[WX] ?\S+)*(?= |\Z)")
_TASK = (
    r"(?:npm|pnpm|yarn|bun|g?make|ninja|just|mise|task|rake|deno)"
    r"(?: run| task| -[Cf] \S+| -(?![Cf] )[\w-]+| \d+| \w+=\S*)*"
)
_TESTS = re.compile(
    r"(?:(?:python )?-m )?(?:py\.?test|unittest|doctest|nosetests|nose2|tox|nox|django test"
    r"|jest|vitest|mocha|rspec|phpunit|ctest|bats|gotestsum|playwright test|node --test)(?!\S)"
    r"|(?:go|cargo|dotnet|swift|mix|zig|lake|stack|cabal|bazel|flutter|django-admin) test(?!\S)"
    r"|(?:mvnw?|gradlew?|sbt) (?:\S+ )*(?:test|verify|check)(?!\S)|cargo nextest run"
    rf"|{_TASK} (?:test|check)s?(?:[:_-]\S+)?(?!\S)"
    r"|(?:(?:python|bash|sh) )?(?:\S*/)?(?:run_?tests?\.(?:py|sh)|(?:manage|setup)\.py test)(?!\S)"
    r"|(?:python )?(?!/(?:usr/)?bin/)(?:\S*/)?bin/(?:doc)?test(?!\S)"
)
_BUILDS = re.compile(
    r"(?:python -m )?(?:tsc|mypy|pyright|eslint|flake8|py_compile|golangci-lint run|ruff check"
    r"|sphinx-build|sphinx(?:\.cmd\.build)?|pylint"
    r"|(?:go|cargo|lake|dotnet|swift|zig|next) (?:build|vet|check|clippy)|(?:lake env )?lean)(?!\S)"
    rf"|{_TASK} (?:build|lint|type-?check)(?:[:_-]\S+)?(?!\S)"
)
_MAKE_OPTIONS = r"(?: -[Cf] \S+| -(?![Cf] )\S+| \d+| \w+=\S*)*"
_DEFAULT_BUILD = re.compile(
    rf"(?:g?make|ninja){_MAKE_OPTIONS}(?:(?: clean)? (?:all|build)(?!\S)|\Z)|cmake --build "
)
_RUNS_NOTHING = re.compile(
    r".* (?:--help|-h|--version|--collect-?only|--co|--list[\w-]*|-list|--init|--dry-?run"
    r"|--just-print|--show-?[cC]onfig|--print-config|--fixtures|--markers|--setup-plan)(?![^\s=])"
    # What a letter means depends on the program: `pytest -n 2` runs tests.
    r"|(?:g?make|ninja|just|rake|task|go)(?: \S+)* -[Bdikprsw]*n[Bdikprsw]*(?!\S)"
    r"|(?:g?make(?: \S+)* -[qtv]|ninja(?: \S+)* -t|ctest(?: \S+)* -N|tox(?: \S+)* -[al]v?)(?!\S)"
    r"|(?:python -m )?(?:(?:pytest|mypy) -V|(?:tsc|eslint|jest|vitest) -v)\Z"
)
_INTERPRETER = re.compile(
    r"(?:python|node|tsx|ts-node|bun|ruby|perl|php|julia|Rscript|(?:go|deno) run|(?:ba|z)?sh)"
    r" (?!-)(\S+)"
)
_NAMED_AS_CHECK = re.compile(r"(?i)(?:^|[_-])(?:tests?|repro\w*|verif\w+|check|validate)(?![a-z])")
_NAMED_AS_EDIT = re.compile(
    r"(?i)(?:apply|fix|patch|update|edit|modify|replace|insert|add|append|remove|revert|rewrite)"
    r"(?![a-z])"
)
_WRITES = re.compile(r"""open\(.*["'](?:[wa]b?|r\+)["']|write_text\(|writeFile|fileinput|sed -i""")
_READS = re.compile(r"\.read(?:lines|_text)?\(|readFile|fileinput|sed -i|for \w+ in f\b")
_LOOKS_UP = re.compile(r"__(?:version|file|path|doc)__|\b(?:inspect|sys\.(?:version|exec))|dir\(")
_IMPORT = re.compile(r"(?m)(?:^|;) *(?:import|from) ([\w., ]+?)(?= import\b| as\b|;|$)")


def check_kind(command: SimpleCommand, written: Mapping[str, str]) -> CheckKind | None:
    """`written` has the text of the files that the agent has made so far, by their names."""
    words = command.literal_words
    as_typed = " ".join(words)
    by_name = _LAUNCHER.sub("", " ".join([command.program, *words[1:]]))
    by_name = _PYTHON_OPTIONS.sub("python", by_name)
    if by_name.startswith(("python -c ", "node -e ")):
        return "script" if tries_code(words[-1]) else None
    if by_name in ("python", "python -", "node"):
        return "script" if tries_code(command.stdin or "") else None
    if _RUNS_NOTHING.match(by_name):
        return None
    if _TESTS.match(by_name) or ("/" in words[0] and _TESTS.match(as_typed)):
        return "tests"
    if _BUILDS.match(by_name) or _DEFAULT_BUILD.match(by_name):
        return "build"
    if interpreted := _INTERPRETER.match(by_name):
        return _script_kind(interpreted[1], written)
    is_own_program = "/" in words[0] and not words[0].startswith(("/usr/", "/bin/"))
    return _script_kind(words[0], written) if is_own_program else None


def tries_code(code: str) -> bool:
    """Whether code that was given inline exercises some other code."""
    if _edits(code) or ("assert" not in code and _LOOKS_UP.search(code)):
        return False
    modules = (name for names in _IMPORT.findall(code) for name in names.split(","))
    packages = {module.strip().partition(".")[0] for module in modules}
    return "assert" in code or "require('." in code or bool(packages - sys.stdlib_module_names)


def is_named_as_check(name: str) -> bool:
    return bool(_NAMED_AS_CHECK.search(name))


def _script_kind(path: str, written: Mapping[str, str]) -> CheckKind | None:
    name = posixpath.basename(path)
    shows_source = "getsource(" in written.get(name, "") and not name.startswith(("repro", "test"))
    if _NAMED_AS_EDIT.match(name) or shows_source:
        return None
    if is_named_as_check(name) or (name in written and not _edits(written[name])):
        return "script"
    return None


def _edits(code: str) -> bool:
    return bool(_WRITES.search(code) and _READS.search(code))
