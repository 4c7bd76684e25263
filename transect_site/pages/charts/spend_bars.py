"""The rows of the bar charts of where a run's tokens went."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from transect_site.pages.charts.tracks import LegendKey
from transect_site.pages.numbers import compact
from transect_site.pages.run.spend import SpendRow
from transect_site.tables.measured import TOKEN_MEASURES

_MOST_BARS_ON_A_PAGE = 12
_PIXELS_PER_BAR = 20


class _SpendBar(NamedTuple):
    name: str
    href: str | None
    own: int
    delegated: int


def spend_data(
    rows: Sequence[SpendRow], keys: Sequence[LegendKey], most: int = _MOST_BARS_ON_A_PAGE
) -> dict[str, Any]:
    """One breakdown's legend, and its chart and table under each measure.

    `keys` are those of own and of delegated tokens. Bars after the `most` largest are merged.
    """
    tables = {
        m: [(row.name, getattr(row.own, m), getattr(row.delegated, m)) for row in rows]
        for m in TOKEN_MEASURES
    }
    series = [row.own for row in rows], [row.delegated for row in rows]
    used = [any(spent.new_work is not None for spent in one) for one in series]
    return {
        "series": [key.name for key in keys],
        "keys": [asdict(key) for key, is_used in zip(keys, used, strict=True) if is_used],
        "charts": {m: _chart(_largest(rows, m, most), keys) for m in TOKEN_MEASURES},
        "tables": tables,
    }


def _largest(rows: Sequence[SpendRow], measure: str, most: int) -> list[_SpendBar]:
    """The bars, largest first. A row with nothing recorded has none."""
    bars = []
    for row in rows:
        own, delegated = getattr(row.own, measure), getattr(row.delegated, measure)
        if own is not None or delegated is not None:
            bars.append(_SpendBar(row.name, row.href, own or 0, delegated or 0))
    bars.sort(key=lambda bar: bar.own + bar.delegated, reverse=True)
    if len(rest := bars[most:]) < 2:
        return bars
    own, delegated = sum(bar.own for bar in rest), sum(bar.delegated for bar in rest)
    return [*bars[:most], _SpendBar(f"{len(rest)} others", None, own, delegated)]


def _chart(bars: Sequence[_SpendBar], keys: Sequence[LegendKey]) -> dict[str, Any]:
    """The rows and the height for the `spend` template."""
    segments = []
    for name, href, own, delegated in bars:
        total = own + delegated
        bar = {"name": name, "href": href, "exact": f"{name}: {total:,} tokens"}
        segments += [
            bar | {"colour": keys[0].colour, "tokens": own, "sum": ""},
            bar | {"colour": keys[1].colour, "tokens": delegated, "sum": compact(total)},
        ]
    return {"rows": segments, "height": _PIXELS_PER_BAR * len(bars)}
