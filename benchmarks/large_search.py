"""The default search on a million rows of 20 columns, beside a 500-tree scikit-learn forest."""

import resource
import time

import fairdial as fd
from benchmarks import tables
from benchmarks.peers import for_scikit_learn
from benchmarks.timing import seconds

TREES_TIMED = 10


def main(only):
    data = tables.generated(1_000_000)
    names = tables.features(data)
    start = time.perf_counter()
    result = fd.tradeoff(data, sensitive="group", outcome="outcome", features=names)
    ours = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    matrix = data[names].to_numpy()
    peer = seconds(lambda: for_scikit_learn.forest(matrix, data["outcome"], TREES_TIMED))
    peer *= 500 / TREES_TIMED
    print(result.reason)
    print(
        f"search {ours:.0f} s, process peak {peak:.1f} GiB; forest {peer:.0f} s; {peer / ours:.1f}×"
    )
