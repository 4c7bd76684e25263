import gzip
import pickle
import zipfile

import boto3
import pytest
from moto.server import ThreadedMotoServer

from transect_site import TransectError, load, transect
from transect_site.support.limits import Limit, OverLimitError

from helpers import Agent, cli, files_in, rows, snapshot, write_lines, write_log


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    for name, value in {
        "ENDPOINT_URL": address,
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    yield boto3.resource("s3").create_bucket(Bucket="private-evals")
    server.stop()


def test_logs_in_a_bucket_are_the_same_runs_as_on_disk(bucket, tmp_path, project):
    first = write_log(tmp_path / "a.eval", Agent().says().sample(id="a"))
    second = write_log(tmp_path / "b.json", Agent().says().says().sample(id="b"))
    bucket.put_object(Key="logs/a.eval", Body=first.read_bytes())
    bucket.put_object(Key="logs/deep/b.json.gz", Body=gzip.compress(second.read_bytes()))
    bucket.put_object(Key="logs/bad.eval", Body=b"junk")
    result = cli(
        "report", "s3://private-evals/logs/", "s3://private-evals/gone", "--project", project
    )
    assert result.exit_code == 0, result.output
    assert "[log-damaged] bad.eval" in result.output
    assert "[path-missing] s3://private-evals/gone" in result.output
    info = load(project).transcript_info
    assert rows(info, "source_file", "turns") == [("a.eval", 1), ("b.json.gz", 2)]
    assert not any(b"private-evals" in data for data in snapshot(project / "site").values())

    bucket.Object("logs/bad.eval").delete()
    assert "(2 unchanged)" in cli("analyze", "s3://private-evals/logs", "--project", project).output
    assert "bad.eval" not in (project / "store/catalog.json").read_text()
    for one in ("s3://private-evals/logs/a.eval", first.as_uri(), first):
        assert rows(transect(one, project=project, build=False).transcript_info, "run") == [
            info.run[0]
        ]


def nested_agents(depth):
    lead = agent = Agent()
    for _ in range(depth):
        (agent,) = agent.spawns(helper="Go on.")
    return lead


def nested_arguments(depth):
    value = []
    for _ in range(depth - 2):
        value = [value]
    return Agent().uses(data=value)


@pytest.mark.parametrize(
    ("limit", "make", "most"),
    [("AGENT_DEPTH", nested_agents, 50), ("JSON_DEPTH", nested_arguments, 100)],
)
def test_nesting_past_a_limit_costs_that_run_until_the_limit_is_raised(
    analysed, monkeypatch, limit, make, most
):
    samples = make(most).sample(id=1), make(most + 1).sample(id=2)
    with pytest.warns(UserWarning, match=f"sample 2.* more than {most} .*TRANSECT_MAX_{limit}"):
        assert rows(analysed(*samples).transcript_info, "sample_id") == ["1"]
    monkeypatch.setenv(f"TRANSECT_MAX_{limit}", str(most + 1))
    assert rows(analysed(*samples).transcript_info, "sample_id") == ["1", "2"]


def test_sizes_past_a_limit_are_refused_by_name(tmp_path, project, monkeypatch):
    record = b'{"type": "agent.start", "ts": 1}\n'
    write_log(tmp_path / "big.eval", Agent().says("x" * 90_000))
    write_log(tmp_path / "big.json", Agent().says("x" * 90_000))
    (tmp_path / "bomb.jsonl.gz").write_bytes(gzip.compress(record + b"\n" * 90_000))
    (tmp_path / "line.jsonl").write_bytes(record + b" " * 5_000 + record)
    with zipfile.ZipFile(tmp_path / "header.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", b" " * 90_000)
    (tmp_path / "deep.jsonl").write_bytes(record + b"[" * 2_000 + b"]" * 2_000)
    monkeypatch.setenv("TRANSECT_MAX_RUN_BYTES", "80000")
    monkeypatch.setenv("TRANSECT_MAX_LINE_BYTES", "4500")
    limits = {"line.jsonl": "LINE_BYTES", "deep.jsonl": "JSON_DEPTH"}
    for log in files_in(tmp_path, "*.*"):
        with pytest.raises(
            TransectError, match=f"TRANSECT_MAX_{limits.get(log.name, 'RUN_BYTES')}"
        ):
            transect(log, project=project, build=False)


def test_the_limit_on_a_runs_size_is_on_all_its_files(tmp_path, project, monkeypatch):
    text = "x" * 600
    line = {"type": "user", "sessionId": "s", "message": {"content": text}}
    write_lines(tmp_path / "s/subagents/agent-a.jsonl", line)
    trajectory = {"schema_version": "ATIF-v1.7", "steps": [{"source": "user", "message": text}]}
    write_lines(tmp_path / "more.json", trajectory)
    monkeypatch.setenv("TRANSECT_MAX_RUN_BYTES", "1000")
    for log in (
        write_lines(tmp_path / "s.jsonl", line),
        write_lines(tmp_path / "t.json", trajectory | {"continued_trajectory_ref": "more.json"}),
    ):
        with pytest.raises(TransectError, match="TRANSECT_MAX_RUN_BYTES"):
            transect(log, project=project, build=False)


def test_a_refusal_crosses_a_process_boundary():
    error = OverLimitError(Limit.LINE_BYTES)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
