"""The store's layout on disk.

    catalog.json                          format version, runs, and the analysis shown of each
    runs/<run>/text-<key>.json.zst        a `Run`
    runs/<run>/analysis-<id>.json.zst     an `Analysis`
    runs/<run>/layer-<key>.json.zst       a `LayerResult`
    layers/<name>/                        whatever a layer keeps for itself
    specs/<hash>.json                     a Spec
    references/<key>.json                 reference labels
    replies/                              each judge call's prompt and raw reply
    scans/                                Scout's own results, for `scout view`

Only the catalog is ever rewritten, and every file appears whole or not at all.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import zstandard
from filelock import FileLock

from transect_site.problems import Code, TransectError
from transect_site.run import Run
from transect_site.spec import Spec
from transect_site.store.assessments import References
from transect_site.store.records import Analysis, Catalog
from transect_site.support.files import write_atomically
from transect_site.support.garbage_collection import not_collecting
from transect_site.support.model import Model
from transect_site.tables.layers import LayerResult

FORMAT = 1

M = TypeVar("M", bound=Model)


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scans = root / "scans"
        self.layers = root / "layers"
        self.replies = root / "replies"
        self._catalog = root / "catalog.json"

    def exists(self) -> bool:
        return self._catalog.is_file()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait until no other command is changing the project."""
        self.root.mkdir(parents=True, exist_ok=True)
        # The project's own .gitignore may be lost or older than the store.
        if not (ignore := self.root / ".gitignore").exists():
            write_atomically(ignore, b"*\n")
        with FileLock(self.root / "lock", is_singleton=True):
            yield

    def catalog(self) -> Catalog:
        if not self.exists():
            return Catalog(format=FORMAT)
        with _reading(self._catalog):
            fields = json.loads(self._catalog.read_bytes())
            if fields["format"] > FORMAT:
                detail = f"It has format {fields['format']}, and this version reads up to {FORMAT}."
                raise TransectError(Code.STORE_NEWER, self.root, detail)
            return Catalog.model_validate(fields)

    def save_catalog(self, catalog: Catalog) -> None:
        _write(self._catalog, catalog)

    def has_run(self, slug: str, key: str) -> bool:
        return self._path(slug, "text", key).is_file()

    def run(self, slug: str, key: str) -> Run:
        return _read(self._path(slug, "text", key), Run)

    def run_size(self, slug: str, key: str) -> int:
        return self._path(slug, "text", key).stat().st_size if self.has_run(slug, key) else 0

    def save_run(self, slug: str, key: str, run: Run) -> None:
        _write(self._path(slug, "text", key), run)

    def has_analysis(self, slug: str, key: str) -> bool:
        return self._path(slug, "analysis", key).is_file()

    def analysis(self, slug: str, key: str) -> Analysis:
        return _read(self._path(slug, "analysis", key), Analysis)

    def analyses(self, slug: str) -> list[Analysis]:
        """Every analysis of a run, oldest first."""
        found = (_read(path, Analysis) for path in (self.root / "runs" / slug).glob("analysis-*"))
        return sorted(found, key=lambda analysis: (analysis.scan.time, analysis.id))

    def save_analysis(self, analysis: Analysis) -> None:
        _write(self._path(analysis.identity.run, "analysis", analysis.id), analysis)

    def layer(self, slug: str, key: str) -> LayerResult:
        return _read(self._path(slug, "layer", key), LayerResult)

    def save_layer(self, slug: str, result: LayerResult) -> str:
        """Return its key, which is the same for the same result."""
        _write(self._path(slug, "layer", key := _key_of(result)), result)
        return key

    def references(self, key: str) -> References:
        return _read(self.root / "references" / f"{key}.json", References)

    def save_references(self, references: References) -> str:
        _write(self.root / "references" / f"{(key := _key_of(references))}.json", references)
        return key

    def spec(self, key: str) -> Spec:
        return _read(self.root / "specs" / f"{key}.json", Spec)

    def save_spec(self, spec: Spec) -> None:
        _write(self.root / "specs" / f"{spec.hash}.json", spec)

    def _path(self, slug: str, kind: str, key: str) -> Path:
        return self.root / "runs" / slug / f"{kind}-{key}.json.zst"


def _key_of(record: Model) -> str:
    return hashlib.sha256(record.model_dump_json().encode()).hexdigest()[:16]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise TransectError(
            Code.STORE_DAMAGED, path, "This part of the store is missing."
        ) from None
    except (ValueError, KeyError, TypeError, zstandard.ZstdError) as error:
        raise TransectError(Code.STORE_DAMAGED, path, "It cannot be read.") from error


def _read(path: Path, kind: type[M]) -> M:
    with _reading(path), not_collecting():
        data = path.read_bytes()
        return kind.model_validate_json(
            zstandard.decompress(data) if path.suffix == ".zst" else data
        )


def _write(path: Path, record: Model) -> None:
    data = record.model_dump_json(exclude_unset=isinstance(record, Spec)).encode()
    write_atomically(path, zstandard.compress(data, 1) if path.suffix == ".zst" else data)
