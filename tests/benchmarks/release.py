"""The default searches beside those of version 0.2.0, which is taken from git's history."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from experiments import newsgroups

from tests.benchmarks import tables
from tests.benchmarks.measure import Rows, duration

ROOT, RELEASE = Path(__file__).resolve().parents[2], "05063e5"
N_RUNS = 7
# Each side runs in a process of its own, whose peak memory includes Python's and the data's.
# That needs Linux: getrusage would report the parent's peak, if it was higher.
PROGRAM = """
import json, pathlib, pickle, sys, time
import hybrid
with open(sys.argv[1], "rb") as file:
    name, X, y = pickle.load(file)
began = time.process_time()
getattr(hybrid, name)(random_state=0, verbose=False).fit(X, y)
seconds, status = time.process_time() - began, pathlib.Path("/proc/self/status").read_text()
print(json.dumps([seconds, int(status.split("VmHWM:")[1].split()[0]) / 1e3]))
"""


def compare(what: str, *problem: object) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "hybrid"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        (path := Path(folder, "problem")).write_bytes(pickle.dumps(problem))
        command, single = [sys.executable, "-c", PROGRAM, str(path)], {"OMP_NUM_THREADS": "1"}
        runs = [
            json.loads(subprocess.check_output(command, cwd=home, env=os.environ | single))
            for home in N_RUNS * [ROOT, folder]
        ]
    ours, theirs = np.median(np.reshape(runs, (N_RUNS, 2, 2)), axis=0)
    cells = (f"{duration(time)}, {peak:.0f} MB" for time, peak in (ours, theirs))
    return f"Search on {what}, against 0.2.0", *cells, f"{ours[0] / theirs[0]:.2f} of the time"


def tables_beside_release() -> Rows:
    x, y = tables.table(1000)[0], tables.few_labels(1000)
    yield compare("1,000 rows of 20 numbers", "HybridClassifierCV", x, y)
    yield compare("1,500 rows of 784 pixels", "HybridClassifierCV", *tables.pixels())


def text_beside_release() -> Rows:
    posts = newsgroups.load("train")
    y = newsgroups.draw_labels(posts.target, 10, seed=0)
    yield compare("the posts, 10 labels a class", "HybridTextClassifier", posts.data, y)


BENCHMARKS = {tables_beside_release: None, text_beside_release: "newsgroups"}
