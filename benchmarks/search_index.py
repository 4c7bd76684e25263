"""Give a copy of a built site the search index of many synthetic runs, and print what that costs.

python benchmarks/search_index.py SITE COPY RUNS
python benchmarks/search.py COPY needle w1x '"w1x w2x"' model-3
"""

import resource
import shutil
import sys
import time
from pathlib import Path

import numpy as np

from transect_site.pages.search.index import Document, Passage, collection_files
from transect_site.pages.search.site_index import IndexedRun, packed_block, site_index_files

TURNS, WRITTEN_WORDS, READ_WORDS = 25, 60, 700
BLOCK = 200
DISTINCT_RUNS = 200
"""Later runs link to the folders of these, since a search reads the same bytes either way."""


def words(random, count):
    """As in real text, a few words are in every run and most are rare. `w1x` is the commonest."""
    return " ".join(f"w{rank}x" for rank in (random.zipf(1.25, count) % 1_000_000).tolist())


def turns(random, extra):
    for turn in range(TURNS):
        written = Passage("text", words(random, WRITTEN_WORDS))
        read = Passage("result", f"{words(random, READ_WORDS)} {extra}", "bash")
        yield Document(f"turns/main/0.html#t{turn}", f"turn {turn}", [written, read], "main")


def write(folder, files):
    """Return the number of bytes."""
    size = 0
    for name, data in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        size += (folder / name).write_bytes(data)
    return size


def indexed_run(random, number, folder):
    title, sample = words(random, 10), f"sample-{number}"
    facts = {"title": title, "sample": sample, "model": f"model-{number % 4}", "run": folder.name}
    facts |= {"log": f"{sample}.eval", "changed file": f"src/{words(random, 1)}.py"}
    details = [Passage("run", text, name) for name, text in facts.items()]
    shown = f"{title} (sample {sample}, epoch 1)"
    return IndexedRun(folder.name, "synthetic", "Synthetic", shown, details)


def main(site, copy, count):
    families, random = Path(copy).resolve() / "families", np.random.default_rng(0)
    shutil.copytree(site, copy, ignore=shutil.ignore_patterns("runs", "search.lib"))
    runs, folders, sizes, last = [], [], [], int(count) - 1
    for number in range(last + 1):
        folder = families / f"synthetic/runs/sample-{number}-e1-{random.bytes(4).hex()}"
        runs.append(indexed_run(random, number, folder))
        folders.append(folder / "search")
        if number < DISTINCT_RUNS or number == last:
            documents = turns(random, "needle" if number == last else "")
            sizes.append(write(folder / "search", collection_files(documents)))
        else:
            folder.symlink_to(folders[number % DISTINCT_RUNS].parent)
    started = time.process_time()
    stretches = (slice(start, start + BLOCK) for start in range(0, len(runs), BLOCK))
    blocks = [packed_block(runs[stretch], folders[stretch]) for stretch in stretches]
    gathered = time.process_time()
    write(families / "search.lib", site_index_files(blocks))
    seconds = time.process_time() - gathered
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"A run's own index: {np.mean(sizes):,.0f} bytes")
    print(f"Gathering every block: {gathered - started:.0f} s of CPU")
    # Its size is left out, since runs that repeat compress far better than real ones.
    print(f"Making the site's index: {seconds:.0f} s of CPU, {memory:,.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
