"""The recipes for names in URLs. Papers cite them, so they never change."""

import hashlib
import json
import re
import unicodedata

MAIN = "main"
TURNS_PER_PAGE = 50

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def digest(*values: object, length: int = 16) -> str:
    """Hash JSON values, the same way on every machine."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:length]


def slug(text: str, fallback: str, limit: int = 40) -> str:
    """Keep what is readable and safe on any file system."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_]+", "-", letters)[:limit].strip("-_") or fallback


def family_slug(name: str) -> str:
    """Name a family's folder, with a hash if more than case and spaces had to go."""
    safe = slug(name, "family", limit=60)
    if safe == name.lower().replace(" ", "-") and not _WINDOWS_DEVICE.fullmatch(safe):
        return safe
    return f"{safe}-{digest(name, length=6)}"


def run_slug(sample_id: str | int, epoch: int, origin: object) -> str:
    """Name a run's folder. `origin` tells its evaluation from every other."""
    identity = digest(origin, sample_id, epoch, length=8)
    return f"{slug(str(sample_id), 'sample')}-e{epoch}-{identity}"


def lane_slug(name: str, place: int) -> str:
    """Name the lane of the `place`-th agent to be spawned, counting from 1."""
    return f"{slug(name, 'agent')}-{place}"


def turn_page(lane: str, lane_turn: int) -> str:
    """Locate the page that holds a turn, from its run's folder."""
    return f"turns/{lane}/{lane_turn // TURNS_PER_PAGE}.html"
