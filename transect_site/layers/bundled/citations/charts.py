"""The two charts. Each is built once, and a run gives it rows by name."""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from altair import TopLevelMixin


def _by_group() -> Any:
    """Colour by group. Each row has its group's name and colour, since these differ by run."""
    import altair as alt

    legend = alt.Legend(title=None, orient="bottom", labelLimit=260, symbolOpacity=1)
    # Vega-Lite sorts such a range by the group's name, so the groups must keep that order too.
    return alt.Color("group:N", scale=alt.Scale(range={"field": "colour"}), legend=legend)


@cache
def grades_chart() -> "TopLevelMixin":
    import altair as alt

    names = alt.Axis(title=None, ticks=False, domain=False, labelColor="var(--ts-ink)")
    base = alt.Chart(alt.NamedData("grades")).encode(
        alt.X("entries:Q", axis=alt.Axis(title="Entries", tickMinStep=1, tickCount=5, format="d")),
        alt.Y("grade:N", sort=None, axis=names),
        alt.YOffset("group:N", sort=None),
    )
    bars = base.mark_bar().encode(_by_group())
    counts = base.mark_text(align="left", dx=4, color="var(--ts-muted)").encode(text="entries:Q")
    return alt.layer(bars, counts, width="container", height=260)


@cache
def network_chart() -> "TopLevelMixin":
    import altair as alt

    years = alt.X(
        "year:Q",
        scale=alt.Scale(zero=False, nice=False, padding=20),
        axis=alt.Axis(title="Publication year", format="d", tickMinStep=1, grid=False),
    )
    height = alt.Y("height:Q", scale=alt.Scale(domain=[0, 1]), axis=None)
    links = (
        alt.Chart(alt.NamedData("links"))
        .mark_rule(color="var(--ts-muted)", opacity=0.3)
        .encode(years, height, alt.X2("year_cited"), alt.Y2("height_cited"))
    )
    area = alt.Scale(type="sqrt", domainMin=0, range=[40, 500])
    works = (
        alt.Chart(alt.NamedData("works"))
        .mark_circle(opacity=1, stroke="var(--ts-paper)", strokeWidth=1)
        .encode(years, height, _by_group(), alt.Size("size:Q", scale=area, legend=None))
        .encode(
            tooltip=[
                alt.Tooltip("title:N", title="Title"),
                alt.Tooltip("year:Q", title="Year", format="d"),
                alt.Tooltip("cited_by:Q", title="Cited by", format=","),
                alt.Tooltip("bibliography:N", title="In"),
            ]
        )
    )
    return alt.layer(links, works, width="container", height=260)
