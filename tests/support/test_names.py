"""Papers cite these addresses. If one of these tests fails, change the code, not the test."""

import json

from helpers import Agent, cli, run_folders, soup, words, write_lines, write_log


def test_the_url_recipes_are_pinned(tmp_path, project):
    lead = Agent()
    _, second = lead.spawns(**{"Code Reviewer": "Review.", "ผู้ช่วย": "Help."})
    for _ in range(51):
        second.says()
    log = write_log(
        tmp_path / "a.eval", lead.sample("Café/7", 2), task="suite/My Task", task_id="T"
    )
    claw = write_lines(tmp_path / "b.jsonl", {"type": "agent.start", "ts": 1_772_830_700_681})
    cli("report", log, claw, "--project", project)
    runs = json.loads((project / "site/runs.json").read_text())
    assert [run["url"] for run in runs] == [
        "families/my-task/runs/cafe-7-e2-6ed582ed/index.html",
        "families/openclaw/runs/20260306-205820-e1-6840b031/index.html",
    ]
    assert runs[0].keys() >= {"family", "run", "transcript_id", "sample_id", "epoch", "source_file"}
    turns = run_folders(project)[0] / "turns"
    assert sorted(page.relative_to(turns).as_posix() for page in turns.rglob("*.html")) == [
        "agent-2/0.html",
        "agent-2/1.html",
        "code-reviewer-1/0.html",
        "main/0.html",
    ]
    assert soup(turns / "agent-2/1.html").select_one("#t50")


def test_awkward_sample_ids_get_distinct_pages_that_show_the_real_id(analysed, project):
    ids = ["a/b", "a_b", "A_B", "a#b", "index", "CON", "ตัวอย่าง", "x" * 300, 1, "1", "01"]
    results = analysed(*(Agent().says().sample(id) for id in ids), suffix=".json")
    folders = run_folders(project)
    assert len({folder.name.lower() for folder in folders}) == len(ids)
    assert results.transcript_info.transcript_id.nunique() == len(ids)
    titles = {words(soup(folder / "index.html").h1) for folder in folders}
    assert titles == {f"Sample {id}, epoch 1" for id in ids}


def test_families_that_differ_only_in_punctuation_stay_apart(tmp_path, project):
    logs = [
        write_log(tmp_path / f"{n}.eval", Agent().says(), task=t)
        for n, t in enumerate(["a.b", "a-b", "con"])
    ]
    cli("report", *logs, "--project", project)
    families = {folder.parents[1].name for folder in run_folders(project)}
    assert len(families) == 3
    assert "con" not in families
