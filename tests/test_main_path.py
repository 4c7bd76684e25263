"""One tiny run from its log to a bundle, so that `make quick` reaches pages, sites and releases."""

import pytest

from transect_site import transect

from helpers import broken_links, cli, run_folders, soup, words, write_log
from judges import SPEC, Judge, spelling


@pytest.mark.quick
def test_a_judged_log_becomes_a_validated_release(tmp_path, project):
    lead = spelling("AB").compacts()
    lead.spawns(helper="Say A")[0].uses(cmd="ls").ends()
    log, labels = write_log(tmp_path / "a.eval", lead), tmp_path / "labels.csv"
    transect(log, SPEC, project=project, judge_models=Judge().model, build=False)
    labels.write_text("sample_id,epoch,turn,label\n1,1,0,A\n1,1,1,C\n")

    for command in (("validate", labels), ("release", "1"), ("bundle", tmp_path / "report.zip")):
        result = cli(*command, "--project", project)
        assert result.exit_code == 0, result.output

    assert "About B" in words(soup(run_folders(project)[0] / "index.html"))
    audit = soup(project / "releases/1/families/letters/audit.html")
    assert "0.500" in words(audit.select_one(".accuracy"))
    assert broken_links(project / "releases") == []
    assert cli("verify", tmp_path / "report.zip").exit_code == 0
