import pytest

from transect_site import transect

from helpers import Agent, rows, run_folders, soup, words, write_log

ATTENTION = "Attention Is All You Need"
RESNET = "Deep Residual Learning for Image Recognition"


def arxiv(id, title=None):
    return (id, None, title)


def doi(id, title=None):
    return (None, id, title)


def title(text):
    return (None, None, text)


# Each text is one turn of one run, so no two name the same work.
FOUND = {
    "See arXiv:2001.00001v3.": [arxiv("2001.00001")],
    "https://arxiv.org/pdf/2001.00002v1.pdf or arxiv.org/abs/0704.0001": [
        arxiv("2001.00002"),
        arxiv("0704.0001"),
    ],
    "ARXIV: hep-th/9901001, arXiv:math.GT/0309136v2": [
        arxiv("hep-th/9901001"),
        arxiv("math/0309136"),
    ],
    "https://doi.org/10.48550/arXiv.2001.00003 is arXiv 2001.00003": [arxiv("2001.00003")],
    "(doi:10.1038/Nature14539).": [doi("10.1038/nature14539")],
    "[it](https://doi.org/10.1016/S0140-6736(97)11096-0), then": [
        doi("10.1016/s0140-6736(97)11096-0")
    ],
    "<b>10.1145/3292500.3330701</b>": [doi("10.1145/3292500.3330701")],
    "İ doi.org/10.1000%2Fabc?token=x": [doi("10.1000/abc")],
    "biorxiv.org/content/10.1101/2020.01.02.123456v2.full.pdf": [doi("10.1101/2020.01.02.123456")],
    "arXiv:2002.00001  When Does Label Smoothing Help?": [
        arxiv("2002.00001", "When Does Label Smoothing Help?")
    ],
    "- A Study of Bullet Points (arXiv:2002.00002): useful.": [
        arxiv("2002.00002", "A Study of Bullet Points")
    ],
    "[A Title in a Link](https://arxiv.org/abs/2002.00003)": [
        arxiv("2002.00003", "A Title in a Link")
    ],
    'A. Li, "Items of a Reference List," in Proc. ICML, pp. 1-9, 2020. arXiv:2002.00004': [
        arxiv("2002.00004", "Items of a Reference List")
    ],
    'arXiv:2002.00005 "The First of Two", arXiv:2002.00006 "The Second of Two"': [
        arxiv("2002.00005", "The First of Two"),
        arxiv("2002.00006", "The Second of Two"),
    ],
    'The paper "Something Else Entirely Here" contradicts arXiv:2002.00007.': [
        arxiv("2002.00007"),
        title("Something Else Entirely Here"),
    ],
    "Li, A. (2019). A title in sentence case. Nature, 5(2), 1-9. https://doi.org/10.1000/apa": [
        doi("10.1000/apa", "A title in sentence case")
    ],
    f"He et al. wrote “{RESNET}”.": [title(RESNET)],
    "arXiv:2002.00010 Estimation using Deep Ensembles": [
        arxiv("2002.00010", "Estimation using Deep Ensembles")
    ],
    '@Article{k,\n booktitle = {No}, title = {{G}\\"{o}del at 50% \\emph{speed}},\n'
    " eprint = {2002.00008}, doi = {10.1000/a\\_b}\n}": [
        ("2002.00008", "10.1000/a_b", "Gödel at 50% speed")
    ],
    "1. 3D Shapes in a Numbered List, arXiv:2002.00009": [
        arxiv("2002.00009", "3D Shapes in a Numbered List")
    ],
    "doi:10.1000/dated. Accessed 18 May 2022.": [doi("10.1000/dated")],
    "Li, A. (2019). A title that the line\nbreaks. Nature.": [],
    "Took 2003.12345 s at 10.1234/10.5678, 10.5000/s and 110.1234/abc123.": [],
    "arXiv:2013.00001, arXiv:2001.123456 and doi:10.1234/...": [],
    'Click "Save and Close This Window" now.': [],
    'The paper says "this is not a title at all".': [],
    "@article{unclosed, title = {" * 2000 + '"A B ' * 5000 + "paper": [],
}


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    forms = Agent()
    for text in FOUND:
        forms.says(text)

    story = Agent("Start from arXiv:2101.00001.")
    story.says(thought=f'The paper "{ATTENTION.upper()}" matters.')
    story.uses("fetch", "It cites doi:10.1000/cited.", arxiv_id="2101.00002")
    story.hears("Try arXiv:2101.00003.", "operator")
    (reader,) = story.spawns(reader="Read.")
    reader.says("Looking.").uses("search", f"arXiv:1706.03762  {ATTENTION}\narXiv:2101.00004")
    reader.says("Found arXiv:2101.00004.").ends()
    delegation = next(e for e in story.events if getattr(e, "function", "") == "reader")
    delegation.result = "Found arXiv:2101.00004."
    story.says("So arXiv:2101.00002v2, and arXiv:2101.00005.")

    folder = tmp_path_factory.mktemp("references")
    samples = forms.sample("forms"), story.sample("story"), Agent().says().sample("none")
    log = write_log(folder / "log.eval", *samples)
    results = transect(log, project=folder / "project", all_samples=True)
    pages = {path.name: soup(path / "index.html") for path in run_folders(folder / "project")}
    return results.layer_frames["references"], pages


@pytest.mark.parametrize(("turn", "text"), list(enumerate(FOUND)), ids=range(len(FOUND)))
def test_what_counts_as_a_reference(analysis, turn, text):
    works = analysis[0].query("sample_id == 'forms' and turn == @turn")
    assert rows(works, "arxiv_id", "doi", "title") == FOUND[text]


def test_a_work_has_one_row_where_it_first_appears(analysis):
    works = analysis[0].query("sample_id == 'story'")
    works = works.assign(id=works["arxiv_id"].fillna(works["doi"]), own=works["lane"] == "main")
    assert rows(works, "id", "evidence", "source", "own", "lane_turn", "turn") == [
        ("2101.00001", "arXiv id", "prompt", True, 0, 0),
        ("1706.03762", "arXiv id", "agent", True, 0, 0),  # By its title, at first.
        ("2101.00002", "arXiv id", "agent", True, 1, 1),
        ("10.1000/cited", "DOI", "tool", True, 1, 1),
        ("2101.00003", "arXiv id", "person", True, 2, 2),
        ("2101.00004", "arXiv id", "tool", False, 1, 2),  # Not where it was reported back.
        ("2101.00005", "arXiv id", "agent", True, 3, 3),
    ]


def test_only_a_run_with_references_has_the_section(analysis):
    def page(sample):
        return next(page for name, page in analysis[1].items() if sample in name)

    assert "7 found by arXiv id or DOI, and 0 by title alone" in words(page("story"))
    assert page("story").select("#layer-references")
    assert not page("none").select("#layer-references")
