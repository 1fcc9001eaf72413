import os
import subprocess
import sys

FIT = """
import fairdial as fd
X = fd.datasets.make_loans(200)
fd.DeweightedRidgeClassifier().fit(X, X.pop("repaid"))
"""


def test_compiling_happens_once_and_says_so(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", FIT]
    said = [
        subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
        for _ in range(2)
    ]
    assert said == ["fairdial is compiling (first run only).\n", ""]
