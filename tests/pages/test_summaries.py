"""A family's pages are made from summaries that lie beside its runs' pages."""

import shutil
import subprocess
import sys

from transect_site import transect

from helpers import files_in, snapshot, soup, words, write_log
from judges import SPEC, Judge, spelling


def test_summaries_hold_no_text_and_the_store_alone_gives_the_same_site(tmp_path, project):
    def sample(name):
        lead = spelling("AB").says("sayonara, letter B").uses(cmd="echo password=hunter22")
        return lead.sample(name)

    # Redaction gives both judges one name, which settings from a user could not have.
    judges = [Judge("acme-one").model, Judge("acme-two").model]
    log = write_log(tmp_path / "a.eval", sample("a"), sample("b"))
    settings = {"judge_models": judges, "all_samples": True, "redact": [r"acme-\w+"]}
    transect(log, SPEC, project=project, **settings)

    summaries = files_in(project / "content", "**/.summary/summary.json")
    assert len(summaries) == 2
    for path in summaries:
        for text in ("sayonara", "Do the task.", "It looks like", "hunter22", "acme-"):
            assert text not in path.read_text()
    assert not list((project / "site").rglob(".summary"))
    audit = words(soup(project / "site/families/letters/audit.html"))
    assert "cohort: mockllm/[REDACTED: pattern], mockllm/[REDACTED: pattern]" in audit

    before = snapshot(project / "site")
    for folder in ("site", "content/families"):
        shutil.rmtree(project / folder)
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--quiet"], cwd=project, check=True)
    assert snapshot(project / "site") == before
