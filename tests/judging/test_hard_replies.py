"""Judges' replies of the kinds that have hurt users of similar tools."""

import json

import pytest

from transect_site import Spec

from helpers import (
    Agent,
    broken_links,
    files_in,
    run_folders,
    soup,
    words,
)
from judges import Judge, segments, spelling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_reply_that_does_not_count_is_kept_as_it_came(judged):
    replies = ["Surely A.", *map(json.dumps, [segments({0: "Z"}), segments({0: "A"}, 7)])]
    judges = [Judge(f"j{n}", classify=lambda _, r=reply: r) for n, reply in enumerate(replies)]
    calls = judged(spelling("A"), judges=[*judges, Judge()]).judge_calls
    assert set(calls[calls.status != "ok"].reply) == set(replies)


def test_markup_in_a_spec_or_a_judges_words_stays_text(judged, project):
    text = "<scratchpad> a < b && c ``` {{ x }} --8<-- </script><img src=x>"
    category = {"label": text, "description": text}
    spec = Spec(name="odd", title=text, context=text, phases=[category], subagent_labels=[category])

    def classify(prompt):
        said = {"label": text, "explanation": text, "confidence": 0.9}
        return (
            said if "[INSTRUCTIONS]" in prompt else {"segments": [{"start": 0, "end": 0, **said}]}
        )

    def narrate(_):
        said = {"headline": text, "summary": text, "groups": []}
        return {"phases": [{"phase": 0, **said}]}

    lead = Agent()
    lead.spawns(helper="Help.")[0].says()
    judged(lead, judges=[Judge(classify=classify, narrate=narrate)], spec=spec, narrate=True)
    for path in files_in(project / "site", "**/*.html"):
        assert not soup(path).select("scratchpad, img"), path
    assert words(soup(run_folders(project)[0] / "index.html").select_one(".card")).count(text) >= 3
    assert words(soup(project / "site/families/odd/rubric.html")).count(text) >= 5
    assert broken_links(project / "site") == []
