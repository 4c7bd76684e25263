import warnings

import pytest

from transect_site import TransectError, transect

from helpers import Agent, rows, run_folders, snapshot, soup, words, write_log
from registries import HANG_UP, NAMES, Reply, Work, feed, serve

MULTI, SINGLE = "multi-registry confirmed", "single-registry confirmed"
TITLE, UNCONFIRMED, NOT_ASKED = "title-corroborated", "unconfirmed", "could not ask"
SICI = "10.1002/(sici)1097-0258(19980430)17:8<857::aid-sim777>3.0.co;2-e"

WORKS = [
    Work("W1", "Gödel & <i>Friends</i>: A Survey", "openalex crossref", SICI, year=2001),
    Work("W2", "Attention Is All You Need", "openalex arxiv", arxiv="1706.03762", cites=("W1",)),
    Work("W3", "Only on the Preprint Server", "arxiv", arxiv="2101.00003"),
    Work("W4", "Proofs, Refutations and Other Things", "openalex", "10.1/4", cites=("W2", "W99")),
    Work("W5", "Known to the Publisher Alone", "crossref", "10.1000/five"),
    Work("W6", "Attention is all you need", "openalex", "10.1000/six", cited_by=90),
    Work("W7", "Deep Learning", "openalex", "10.1000/seven", year=2015, cites=("W6",)),
    Work("W8", "Deep Learning", "openalex", "10.1000/eight", year=2016),
]

BIBTEX = rf"""% Saved by me@example.org
@String{{Need = "You Need"}}
@comment{{jabref-meta: databaseType:bibtex;}}
@article{{both, title = {{G{{\"o}}del \& {{F}}riends}}, doi = {{https://doi.org/{SICI.upper()}}},
  journal = undefined, month = jan, author = {{A, B, C, D}}}}
@misc{{preprint, Title = "Attention Is All " # need, journal = {{arXiv preprint arXiv:1706.03762}}}}
@misc{{one, title = {{Only on the Preprint Servers}}, eprint = {{2101.00003v1}}, year = 2021}}
@misc{{one, title = {{Only on the Preprint Servers}}, eprint = {{2101.00003v1}}, year = 2021}}
@book{{no-id, title = {{Proofs, Refutations and Other Things}}, title = {{Again}}}}
@book{{no-id, title = {{Deep Learning}}, year = {{2016}}}}
@article{{wrong-id, title = {{Known to the Publisher Alone}}, eprint = {{2101.00003}}}}
@article{{invented, title = {{Fast Learning of Nothing}}, doi = {{10.1000/five}}}}
@article{{near-miss, title = {{Attention Is Not All You Need}}, eprint = {{2101.0001}}}}
@misc{{bare, note = {{Personal communication}}}}
% @misc{{dropped, title = {{Commented Out}}}}
"""
HUMAN = """
@article{a, title = {Attention is all you need}, doi = {10.1000/six}}
@article{b, title = {Deep Learning}, year = 2015, author = {Müller}}
"""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("OPENALEX_API_KEY", "CROSSREF_API_KEY", "CROSSREF_MAILTO"):
        monkeypatch.setenv(name, "")
    with serve(WORKS) as server:
        # A pause is recorded among the requests, and takes no time.
        monkeypatch.setattr(
            "transect_site.layers.bundled.citations.service.sleep", server.requests.append
        )
        yield server


@pytest.fixture
def cite(server, tmp_path, project):
    """Run the layer with BibTeX files of these bytes, and return its tables."""

    def run(said="Working.", **files):
        log = write_log(tmp_path / "log.eval", Agent().says(said))
        layer = f"citations,{server.options}"
        for option, data in files.items():
            (tmp_path / f"{option}.bib").write_bytes(data)
            layer += f",{option}={tmp_path / option}.bib"
        server.requests.clear()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*A registry gave no answer")
            return transect(log, project=project, extra_layers=[layer]).layer_frames

    return run


def asked(server, registry):
    """A registry's requests, each with the pause before it."""
    pairs = zip(server.requests[::2], server.requests[1::2], strict=True)
    return [(pause, request) for pause, request in pairs if request.registry == registry]


def page(project):
    return words(soup(run_folders(project)[0] / "index.html"))


def test_grades_network_and_stored_answers(cite, server, project, tmp_path):
    files = {
        "bibliography": BIBTEX.replace("\n", "\r\n").encode("utf-8-sig"),
        "against": HUMAN.encode("cp1252"),
    }
    tables = cite(**files)
    assert rows(tables["citations"], "key", "grade", "found_in", "other_title") == [
        ("both", MULTI, "OpenAlex, Crossref", None),
        ("preprint", MULTI, "OpenAlex, arXiv", None),
        ("one", SINGLE, "arXiv", None),
        ("no-id", TITLE, "OpenAlex", None),
        ("no-id", TITLE, "OpenAlex", None),
        ("wrong-id", TITLE, "Crossref", "Only on the Preprint Server"),
        ("invented", UNCONFIRMED, None, "Known to the Publisher Alone"),
        ("near-miss", UNCONFIRMED, None, None),
        ("bare", NOT_ASKED, None, None),
        ("a", SINGLE, "OpenAlex", None),
        ("b", TITLE, "OpenAlex", None),
    ]
    assert rows(tables["citations"], "title")[0] == "Gödel & Friends"

    def short(table, *columns):
        return rows(tables[table].replace("https://openalex.org/", "", regex=True), *columns)

    # W2 is the preprint of W6. W7 and W8 share only a title.
    assert short("citations.works", "openalex_id", "bibliography", "year", "cited_by") == [
        ("W1", "bibliography.bib", 2001, 0),
        ("W6", "both", 2020, 90),
        ("W4", "bibliography.bib", 2020, 0),
        ("W8", "bibliography.bib", 2016, 0),
        ("W7", "against.bib", 2015, 0),
    ]
    links = [("W4", "W6"), ("W6", "W1"), ("W7", "W6")]
    assert short("citations.links", "citing", "cited") == links
    assert "OpenAlex has a record for 6 of the 11 entries" in page(project)
    published = snapshot(project / "site").values()
    assert not any(str(tmp_path).encode() in data for data in published)

    for registry, pause in {"openalex": 0.1, "crossref": 1 / 2, "arxiv": 3}.items():
        assert {waited for waited, _ in asked(server, registry)[1:]} == {pause}

    assert cite(**files)["citations"].equals(tables["citations"])
    assert server.requests == []


def test_the_references_of_a_run_are_asked_for_in_batches(cite, server):
    invented = " ".join(f"arXiv:2202.{number:05}" for number in range(58))
    entries = cite(f"{invented} arXiv:1706.03762 arXiv:2101.00003")["citations"]
    assert rows(entries, "grade") == [UNCONFIRMED] * 58 + [MULTI, SINGLE]
    assert rows(entries, "bibliography", "title")[-1] == ("This run", "Only on the Preprint Server")
    assert [request.query["max_results"] for _, request in asked(server, "arxiv")] == ["50", "10"]


def test_a_run_that_mentions_nothing_asks_nothing(cite, server, project):
    assert cite()["citations"].empty
    assert server.requests == []
    assert "Entries by grade" not in page(project)


def test_no_answer_is_never_unconfirmed_and_is_asked_for_again(cite, server, project, monkeypatch):
    monkeypatch.setenv("OPENALEX_API_KEY", "plainword")
    monkeypatch.setenv("CROSSREF_API_KEY", "otherword")
    monkeypatch.setenv("CROSSREF_MAILTO", "someone@example.org")
    faults = {"openalex": Reply(503, "Bad key plainword"), "crossref": HANG_UP}
    server.fault = lambda request: faults.get(request.registry)
    entries = cite(bibliography=BIBTEX.encode())["citations"]

    assert rows(entries, "grade") == [NOT_ASKED, SINGLE, SINGLE] + [NOT_ASKED] * 6
    assert rows(entries, "unanswered")[0] == "OpenAlex (HTTP 503), Crossref (no reply)"
    assert "no answer for 8 of the 9 entries" in page(project)
    # Three questions, each tried three times, and then no more.
    assert [pause for pause, _ in asked(server, "openalex")] == [0, 1, 2, 4, 1, 2, 4, 1, 2]
    assert len(asked(server, "crossref")) == 3

    sent = {name: str(asked(server, name)) for name in NAMES}
    for secret, registry in {
        "'api_key': 'plainword'": "openalex",
        "'Crossref-Plus-API-Token': 'Bearer otherword'": "crossref",
        "mailto:someone@example.org": "crossref",
    }.items():
        assert [name for name in sent if secret in sent[name]] == [registry]

    faults.clear()
    entries = cite(bibliography=BIBTEX.encode())["citations"]
    assert rows(entries, "grade")[:3] == [MULTI, MULTI, SINGLE]
    assert entries["unanswered"].isna().all()
    assert asked(server, "arxiv") == []
    stored = b"".join(snapshot(project).values())
    assert not any(secret in stored for secret in (b"plainword", b"otherword", b"someone@"))


def test_fresh_asks_again_once_and_keeps_old_answers_if_none_come(server, tmp_path, project):
    runs = [Agent().says(f"I am {id}.").sample(id) for id in "ab"]
    log = write_log(tmp_path / "log.eval", *runs)
    (tmp_path / "own.bib").write_text(
        "@misc{a, doi = {10.1000/five}} @misc{b, title = {Newly Listed Work}}"
    )
    layer = f"citations,{server.options},bibliography={tmp_path / 'own.bib'}"

    def grades(**settings):
        server.requests.clear()
        results = transect(
            log, project=project, all_samples=True, build=False, extra_layers=[layer], **settings
        )
        return rows(results.layer_frames["citations"], "grade", "unanswered")

    assert grades() == 2 * [(SINGLE, None), (UNCONFIRMED, None)]
    server.works = [*WORKS, Work("W9", "Newly Listed Work", "openalex")]
    server.works.append(Work("W10", "Known to the Publisher Alone", "openalex", "10.1000/five"))
    assert grades() == 2 * [(SINGLE, None), (UNCONFIRMED, None)]

    renewed = 2 * [(MULTI, None), (TITLE, None)]
    assert grades(fresh=True) == renewed
    paths = [request.path for _, request in asked(server, "openalex")]
    assert paths == ["works/doi:10.1000/five", "works"]

    server.fault = lambda request: HANG_UP if request.registry == "openalex" else None
    with pytest.warns(UserWarning, match="Stored answers were used .* from OpenAlex"):
        assert grades(fresh=True) == renewed
    assert len(asked(server, "crossref")) == 1
    assert grades() == renewed
    assert server.requests == []


def test_replies_that_look_like_answers_and_limits_that_are_reached(cite, server, project):
    faults = {
        # The day's allowance is spent, which leaves no point in waiting.
        "openalex": [Reply(429, headers={"Retry-After": "40000"})],
        "crossref": [Reply(429, headers={"Retry-After": "7"}), None, Reply(200, "<html>")],
        "arxiv": [
            Reply(200, feed(("http://arxiv.org/api/errors#internal", "Error"))),
            Reply(200, "Rate exceeded."),
        ],
    }
    server.fault = lambda request: faults[request.registry].pop(0)
    bibtex = """
        @misc{a, doi = {10.1000/five}}
        @misc{b, title = {Fast Learning of Nothing}, eprint = {2101.00009}}
    """
    entries = cite(bibliography=bibtex.encode("utf-16"), against=b"@misc{c}")["citations"]
    assert rows(entries, "grade", "unanswered") == [
        (SINGLE, "OpenAlex (HTTP 429)"),
        (NOT_ASKED, "OpenAlex (HTTP 429), arXiv (unreadable reply), Crossref (unreadable reply)"),
        (NOT_ASKED, None),
    ]
    assert "OpenAlex has a record for 0 of the 3 entries" in page(project)
    assert len(asked(server, "openalex")) == 1
    assert asked(server, "crossref")[1][0] == 7


def test_a_spent_openalex_budget_stops_only_searches_and_names_the_key(server, tmp_path, project):
    spent = Reply(429, {"reason": "daily_budget"}, {"Retry-After": "40000"})
    server.fault = lambda request: spent if "search.title" in request.query else None
    # The second run's DOI is looked up after the first run's search was refused.
    runs = [
        Agent().says(f"See https://doi.org/10.1000/{known}").sample(known)
        for known in ("six", "seven")
    ]
    (tmp_path / "other.bib").write_text("@misc{a, title = {Fast Learning of Nothing}}")
    layer = f"citations,{server.options},against={tmp_path / 'other.bib'}"
    log = write_log(tmp_path / "log.eval", *runs)
    with pytest.warns(UserWarning, match="100 title searches a day.* OPENALEX_API_KEY"):
        results = transect(
            log, project=project, all_samples=True, build=False, extra_layers=[layer]
        )
    assert rows(results.layer_frames["citations"], "found_in", "unanswered") == 2 * [
        ("OpenAlex", None),
        (None, "OpenAlex (HTTP 429)"),
    ]
    assert [request.path for _, request in asked(server, "openalex")].count("works") == 1


def test_a_key_that_openalex_refuses_is_named_and_not_retried(cite, server, project, monkeypatch):
    monkeypatch.setenv("OPENALEX_API_KEY", "plainword")
    refused = Reply(403, {"code": "key_not_activated"})
    server.fault = lambda request: refused if request.registry == "openalex" else None
    cite("See https://doi.org/10.1000/five")
    assert "OpenAlex refused OPENALEX_API_KEY" in page(project)
    assert len(asked(server, "openalex")) == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"% A note\n@misc{a,\n  title = {A}\n  year = 2020}", "not valid BibTeX.* line 4"),
        (b"Not BibTeX", "bibliography.bib has no BibTeX entries"),
    ],
)
def test_a_fault_in_a_file_stops_the_command(cite, server, data, message):
    with pytest.raises(TransectError, match=message):
        cite(bibliography=data)
    assert server.requests == []


def test_a_missing_file_stops_the_command(analysed, server):
    with pytest.raises(TransectError, match=r"Cannot read absent\.bib"):
        analysed(Agent().says(), extra_layers=[f"citations,{server.options},against=absent.bib"])
