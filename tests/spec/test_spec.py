import json

import pytest

from transect_site import Spec, TransectError, load_spec

PAPER_STYLE = """\
context: Café experiments.
phases:
  - label: setup
    description: Getting ready.
    ops: true
  - writing
subagent_labels: [reviewer]
extra: {depth: 3, labels: [no, "4"], strict: true}
"""


def load(tmp_path, text, name="family.yaml", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return load_spec(tmp_path / name)


def test_a_spec_in_the_papers_form_loads(tmp_path):
    spec = load(tmp_path, PAPER_STYLE)
    assert spec.name == "family"
    assert [(p.label, p.description, p.ops) for p in spec.phases] == [
        ("setup", "Getting ready.", True),
        ("writing", "", False),
    ]
    assert spec.extra == {"depth": 3, "labels": ["no", "4"], "strict": True}


def test_windows_and_json_forms_are_the_same_spec(tmp_path):
    clean = load(tmp_path, PAPER_STYLE)
    windows = load(tmp_path, PAPER_STYLE.replace("\n", "\r\n\r\n"), encoding="utf-8-sig")
    as_json = load(tmp_path, json.dumps(clean.model_dump(), indent="\t"), "family.json")
    assert clean.hash == windows.hash == as_json.hash


def test_labels_and_versions_stay_as_typed(tmp_path):
    spec = load(tmp_path, "version: 1.10\nphases: [no, 1, 010, {label: on}]\nsubagent_labels:\n")
    assert (spec.version, [p.label for p in spec.phases]) == ("1.10", ["no", "1", "010", "on"])


def test_extra_has_the_types_that_json_would_give_it(tmp_path):
    spec = load(tmp_path, "extra: {a: True, b: FALSE, c: 1e-05, d: 12e45, e: 007, f: 'true'}")
    assert list(spec.extra.values()) == [True, False, 0.00001, "12e45", "007", "true"]


def test_an_emoji_escaped_in_json_survives(tmp_path):
    assert load(tmp_path, json.dumps({"context": "🙂"}), "s.json").context == "🙂"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("context: x\nphasse: []", "line 2: `phasse` is not a key here; the nearest is `phases`"),
        (
            "phases:\n- label: a\n  descripton: b",
            "line 3: `descripton` is not a key here; the nearest is `description`",
        ),
        ("phases:\n- a\n- description: b", "line 3: `label` is missing"),
        ("phases: [a_b, A b]", "the label 'A b' is given twice"),
        ("phases: [café, cafe\u0301]", "is given twice"),
        ("phases: [a]\nphases: [b]", "line 2: The key `phases` is given twice"),
        ("phases: setup", "`phases` should hold a list"),
        ("- a\n- b", "The Spec should hold keys with values"),
        ("context: a\n\tphases: b", "line 2: Not YAML"),
        ("phases:\n- label: a\n  match: [{tool: '('}]", "line 3: `tool`: this is not a regular"),
        ("phases: [{label: a, ops: true}, b]\nphase_ops_label: b", "only one category"),
        ("extra: &a {b: *a}", "refers to itself"),
        ("context: {{ task }}", "line 1: A key must be text"),
        ("name:\xa0a\nphases: [b]", "It has no-break spaces"),
        pytest.param("- " * 2000, "nested too deeply", id="deep"),
        ("", "The file is empty"),
    ],
)
def test_a_mistake_names_its_file_line_and_cause(tmp_path, text, expected):
    with pytest.raises(TransectError, match=r"family\.yaml") as error:
        load(tmp_path, text)
    assert expected in str(error.value)


def test_a_large_file_is_refused_until_the_limit_is_raised(tmp_path, monkeypatch):
    text = f"# {'x' * 100}\nphases: [a]"
    monkeypatch.setenv("TRANSECT_MAX_SPEC_BYTES", str(len(text) - 1))
    with pytest.raises(TransectError, match="TRANSECT_MAX_SPEC_BYTES raises that limit"):
        load(tmp_path, text)
    monkeypatch.setenv("TRANSECT_MAX_SPEC_BYTES", str(len(text)))
    assert load(tmp_path, text).phases[0].label == "a"


@pytest.mark.parametrize(("first", "level"), [("lol", "[@, @]"), ("{}", "{<<: [@, @]}")])
def test_aliases_count_as_what_they_stand_for(tmp_path, first, level):
    def doubling(times):
        lines = (f"  a{n + 1}: &a{n + 1} {level.replace('@', f'*a{n}')}\n" for n in range(times))
        return f"extra:\n  a0: &a0 {first}\n{''.join(lines)}"

    assert len(load(tmp_path, doubling(3)).extra) == 4
    with pytest.raises(TransectError, match=r"family\.yaml.*TRANSECT_MAX_SPEC_BYTES"):
        load(tmp_path, doubling(60))


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(TransectError, match="save it as UTF-8"):
        load(tmp_path, PAPER_STYLE, encoding="cp1252")


def test_an_unknown_name_lists_the_bundled_specs():
    assert isinstance(load_spec("general"), Spec)
    with pytest.raises(TransectError, match=r"bundled Specs are .*general"):
        load_spec("genral")
