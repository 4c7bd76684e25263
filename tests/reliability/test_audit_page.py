from collections import Counter
from itertools import count

import pytest

from transect_site import reliability, transect

from helpers import rows, run_folders, soup, words, write_log
from judges import SPEC, Judge, phases_in, segments, spelling, turns_in, verdict


def flags(project):
    """For each run, the level of each rule that its audit trips."""
    pages = (soup(folder / "audit.html") for folder in run_folders(project))
    return [
        {flag["data-rule"]: flag["data-level"] for flag in page.select("[data-rule]")}
        for page in pages
    ]


def test_k_roll_agreement_is_flagged_outside_080_to_095(judged, project):
    """Of five passes, one strays on a turn that says B and two on one that says C."""
    passes = Counter()

    def classify(prompt):
        passes[prompt] += 1
        turns = turns_in(prompt).items()
        return segments({n: "B" if passes[prompt] <= "ABC".index(s[-1]) else "A" for n, s in turns})

    runs = ["BBBC", "BBB", "AAAB", "AAAAB"]  # 0.75, 0.80, 0.95, 0.96
    judged(
        *(spelling(x).sample(n) for n, x in enumerate(runs)),
        judges=[Judge(classify=classify)],
        k_rolls=5,
    )
    assert flags(project) == [{"unstable": "amber"}, {}, {}, {"too-stable": "amber"}]


def test_a_cohorts_alpha_is_red_under_066_and_amber_under_080(judged, project):
    def reading_c_as(label):
        return Judge(
            label,
            classify=lambda p: segments(
                {n: s[-1].replace("C", label) for n, s in turns_in(p).items()}
            ),
        )

    runs = ["AABBC", "AAABBC", "AAAABBBBC", "AAAAABBBBC", "AA"]
    results = judged(
        *(spelling(x).sample(n) for n, x in enumerate(runs)), judges=map(reading_c_as, "AB")
    )
    alphas = [
        reliability.cohort_agreement(v, "turn", "phase").alpha
        for _, v in results.phase_turn_votes.groupby("sample_id")
    ]
    assert alphas[:4] == pytest.approx([0.64, 0.686, 0.790, 0.808], abs=1e-3)
    assert flags(project) == [
        {"low-alpha": "red"},
        {"low-alpha": "amber"},
        {"low-alpha": "amber"},
        {},
        {},
    ]
    family = soup(project / "site/families/letters/audit.html")
    pooled = reliability.cohort_agreement(results.phase_turn_votes, "turn", "phase")
    assert f"alpha {pooled.alpha:.3f} Gwet's AC1 {pooled.ac1:.3f}" in family.get_text(
        " ", strip=True
    )
    labels = {words(row.td): words(row) for row in family.select(".labels tbody tr")}
    assert "4 of 28" in labels["B"], "B lost each of its four ties"
    assert "unused" in labels["C"]
    assert "Agreement is not correctness" in words(family)


def test_verifier_changes_are_amber_from_a_fifth_and_red_in_a_spot_check(judged, project):
    def verify(prompt):
        return {
            "reviews": [verdict("C" if p[0] == 0 else p[3], phase=p[0]) for p in phases_in(prompt)]
        }

    def classify(prompt):
        turns = turns_in(prompt)
        return segments({n: line[-1] for n, line in turns.items()}, 0.9 if len(turns) == 1 else 0.5)

    runs = ["ABABA", "ABABAB", "AB" * 6, "A"]
    judge = Judge(classify=classify, verify=verify)
    judged(
        *(spelling(x).sample(n) for n, x in enumerate(runs)),
        judges=[judge],
        verify=True,
        verify_chunk=12,
    )
    both = {"often-changed": "amber", "label-often-changed": "amber"}
    assert flags(project) == [
        both,
        {"label-often-changed": "amber"},
        {},
        {"spot-check-changed": "red", **both},
    ]


def test_missing_labels_are_amber_above_nothing_and_red_from_a_quarter(judged, project):
    judge = Judge(classify=lambda prompt: "junk" if "letter C" in prompt else None)
    runs = ["AAAA", "AAAAC", "AAAC...."]
    judged(*(spelling(x).sample(n) for n, x in enumerate(runs)), judges=[judge], chunk=1)
    assert flags(project) == [{}, {"missing": "amber"}, {"missing": "red"}]


def test_runs_are_pooled_only_under_one_rubric_and_method(tmp_path, project):
    numbers = count()

    def add(spec=SPEC, **settings):
        log = write_log(tmp_path / f"{next(numbers)}.eval", spelling("AB"))
        transect(log, spec, project=project, **settings)

    add(judge_models=Judge().model)
    add(judge_models=Judge().model, max_connections=3)
    add(judge_models=Judge().model, chunk=5)
    add(
        SPEC.model_copy(update={"version": "2", "phases": SPEC.phases[::-1]}),
        judge_models=Judge().model,
    )
    add()
    page = soup(project / "site/families/letters/audit.html")
    assert [words(h) for h in page.select(".pool h2")] == [
        "2 runs under letters",
        "1 run under letters",
        "1 run under letters, version 2",
    ]
    assert "1 run was not judged" in words(page)
    colours = {
        soup(run / "index.html").select_one("#phase-0")["style"] for run in run_folders(project)[:4]
    }
    assert len(colours) == 1


def test_why_this_label_shows_the_digest_definition_votes_and_raw_exchange(judged, project):
    hostile = "<img src=x> {{ 1 }} *"
    other = Judge(
        "other",
        classify=lambda _: {
            "segments": [{**verdict("B", 0.4, start=0, end=0), "explanation": hostile}]
        },
    )
    told = {"phases": [{"phase": 0, "headline": hostile, "summary": hostile, "groups": []}]}
    results = judged(spelling("A"), judges=[Judge(narrate=lambda _: told), other], narrate=True)
    run = run_folders(project)[0]
    card = soup(run / "index.html").select_one("#phase-0")
    assert (card.h3.text, card.img) == (hostile, None)
    assert card.select_one(".why-link")["href"] == "turns/main/0.html#why-0"
    why = soup(run / "turns/main/0.html").select_one("#why-0")
    for text in (
        "The vote was tied",
        "Says A.",
        "[SAYS] letter A",
        f"mockllm/other B confidence 0.40 {hostile}",
    ):
        assert text in words(why)
    exchange = (run / "turns/main" / why.select(".vote a[href$=txt]")[1]["href"]).read_text(
        encoding="utf-8-sig"
    )
    prompt, reply = rows(results.judge_calls.query("model == 'mockllm/other'"), "prompt", "reply")[
        0
    ]
    assert prompt in exchange
    assert reply in exchange
