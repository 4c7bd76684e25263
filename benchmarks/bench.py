"""Time whole commands beside their baselines, and print the ratios as a Markdown table.

It needs `make_run.py`, `make_sweep.py` and `baseline.py`, which are not in this repository. Logs
are made once and kept in the work folder; every project starts empty.
"""

import argparse
import compileall
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from transect_site.support.files import files_in

HERE = Path(__file__).resolve().parent
PRODUCT = "-m", "transect_site"
PARSE_LINES = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
QUERIES = "pytest", "module_7777", "modu", '"is mended"', "mend error"

Row = tuple[str, ...]


@dataclass(frozen=True)
class Used:
    seconds: float
    gigabytes: float
    """The most that it and its workers held together."""


def measure(*arguments: object) -> Used:
    start, most = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            most = max(most, sum(member.memory_info().rss for member in family))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.1):
                raise SystemExit(f"This failed: {arguments}")
            return Used(time.perf_counter() - start, most / 1e9)


def printed(script: str, *arguments: object) -> dict[str, float]:
    return json.loads(subprocess.check_output([sys.executable, HERE / script, *arguments]))


def beside(work: str, ours: Used, baseline: float) -> Row:
    times = f"{ours.seconds:.1f} s", f"{baseline:.1f} s", f"{ours.seconds / baseline:.2f}"
    return work, *times, f"{ours.gigabytes:.2f} GB"


@dataclass(frozen=True)
class Bench:
    tools: Path
    work: Path

    def log(self, name: str, options: str) -> Path:
        if not (log := self.work / f"{name}.eval").exists():
            measure(self.tools / "make_run.py", "--out", log, *options.split())
        return log

    def sweep_log(self, runs: int) -> Path:
        if not (log := self.work / f"sweep-{runs}.eval").exists():
            measure(self.tools / "make_sweep.py", runs, log)
        return log

    def empty(self, name: str) -> Path:
        shutil.rmtree(project := self.work / f"{name}-project", ignore_errors=True)
        return project

    def report(self, log: Path) -> Used:
        return measure(*PRODUCT, "report", log, "--project", self.empty(log.stem))

    def peer(self, log: Path) -> float:
        return measure(self.tools / "baseline.py", "scan", log).seconds

    def small(self) -> Iterator[Row]:
        log = self.log("scale-1", "--scale 1")
        yield beside("One run at scale 1", self.report(log), self.peer(log))

    def large(self) -> Iterator[Row]:
        log = self.log("scale-10", "--scale 10")
        yield beside("One run at scale 10", self.report(log), self.peer(log))
        (page,) = self.work.glob("scale-10-project/site/families/*/runs/*/index.html")
        times = printed("run_page.py", page)
        yield "Its timeline, drawn from `file://`", f"{times['drawn']:.2f} s", "", "", ""
        yield "A zoom step", f"{times['zoom']:.2f} s", "", "", ""

    def many(self) -> Iterator[Row]:
        few = self.log("few", "--scale 0.02 --samples 20 --epochs 2")
        yield beside("40 runs at scale 0.02", self.report(few), self.peer(few))
        log = self.log("many", "--scale 0.02 --samples 100 --epochs 2")
        yield beside("200 such runs", self.report(log), peer := self.peer(log))
        one = self.log("one", "--scale 0.02 --seed 1")
        again = measure(*PRODUCT, "report", log, one, "--project", self.work / "many-project")
        yield beside("One more run added to them", again, peer)

    def sweep(self) -> Iterator[Row]:
        few, log, project = self.sweep_log(1000), self.sweep_log(10_000), "sweep-10000-project"
        yield beside("1,000 five-turn runs", small := self.report(few), self.peer(few))
        yield beside("10,000, against our 1,000", cold := self.report(log), small.seconds)
        for runs in (1000, 10_000):
            files = files_in(self.work / f"sweep-{runs}-project/site", lambda name: False)
            size = sum(file.stat().st_size for _, file in files) / runs
            yield f"The site's size for each of {runs:,}", f"{size / 1000:.1f} kB", "", "", ""
        # Another sweep would repeat a run of this one.
        one = self.log("one", "--scale 0.02 --seed 1"), "--family=sweep"
        again = measure(*PRODUCT, "report", log, *one, "--project", self.work / project)
        yield beside("One more run, against the 10,000", again, cold.seconds)
        table = printed("run_table.py", self.work / project, "sweep")
        slowest = max(table[change] for change in ("sort", "words", "found", "group"))
        yield "Their table, usable from `file://`", f"{table['usable']:.2f} s", "", "", ""
        yield "Its slowest sort or filter", f"{slowest:.2f} s", "", "", ""
        first = printed("search.py", self.work / project / "site", *QUERIES)
        yield "The first hit of the slowest search", f"{max(first.values()):.2f} s", "", "", ""

    def cluster(self) -> Iterator[Row]:
        many = self.log("many", "--scale 0.02 --samples 100 --epochs 2")
        for name, runs, log in (("five-turn", 1000, self.sweep_log(1000)), ("80-turn", 200, many)):
            for part, seconds in printed("cluster.py", log, self.empty("cluster")).items():
                yield f"CPU for a {name} run: {part}", f"{seconds / runs * 1000:.0f} ms", "", "", ""

    def openclaw(self) -> Iterator[Row]:
        if not (log := self.work / "openclaw.jsonl").exists():
            measure(HERE / "openclaw_export.py", "--out", log, "--megabytes", 1000)
        parsing = measure("-c", PARSE_LINES, log).seconds
        yield beside("A 1 GB OpenClaw export", self.report(log), parsing)

    def judged(self) -> Iterator[Row]:
        log = self.log("judged", "--scale 0.2 --samples 8")
        times = printed("judged.py", log, self.empty("judged"))
        for work, name in (("Judging 8 runs 5 times", "taken"), ("With their report", "whole")):
            yield *beside(work, Used(times[name], 0), times["least"])[:-1], ""

    def help(self) -> Iterator[Row]:
        yield "`transect-site --help`", f"{measure(*PRODUCT, '--help').seconds:.2f} s", "", "", ""


def main() -> None:
    cases = ["small", "large", "many", "sweep", "cluster", "openclaw", "judged", "help"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(cases)}; by default all")
    parser.add_argument("--tools", type=Path, default=HERE.parents[1] / "shared/bench")
    parser.add_argument("--work", type=Path, default=HERE.parent / ".bench")
    given = parser.parse_args()
    if not (given.tools / "baseline.py").is_file():
        parser.error(f"{given.tools} has no baseline.py; name its folder with --tools")
    if unknown := set(given.cases) - set(cases):
        parser.error(f"there is no case {', '.join(unknown)}")
    given.work.mkdir(exist_ok=True)
    # As pip does, and has done for the baseline's libraries.
    compileall.compile_dir(HERE.parent / "transect_site", quiet=1)
    bench = Bench(given.tools, given.work.resolve())
    print("| Work | Time | Baseline | Ratio | Memory |\n|---|---|---|---|---|")
    for case in given.cases or cases:
        for row in getattr(bench, case)():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
