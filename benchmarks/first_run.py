"""What the first run after an installation spends on compiling every kernel."""

import os
import subprocess
import sys
import tempfile
import time

TARGET = 15
EVERY_KERNEL = """
import numpy as np, fairdial as fd
X = fd.datasets.make_loans(2000)
y = X.pop("repaid")
for kind in (fd.DeweightedForestClassifier, fd.DeweightedRidgeClassifier, fd.AdjustedClassifier):
    kind(sensitive="race").fit(X, y).predict(X)
wide = np.random.default_rng(0).normal(size=(2000, 30))
fd.DeweightedNeighborsClassifier().fit(wide, y).predict(wide)
"""


def main(only):
    with tempfile.TemporaryDirectory() as cache:
        times = []
        for _ in range(2):
            start = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", EVERY_KERNEL], env=environment, check=True)
            times.append(time.perf_counter() - start)
    first, second = times
    print(f"first run {first:.1f} s, second {second:.1f} s; target: under {TARGET} s more")
