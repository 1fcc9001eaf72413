import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fairdial

PARTS = {
    "part": "@inlined\ndef part():\n    return 1\n",
    "whole": "from fairdial.learners.part import part\n@kernel\ndef whole():\n    return part()\n",
}
COMPILING = "fairdial is compiling (first run only).\n"


@pytest.fixture
def run(tmp_path):
    """Calls a kernel that inlines a function of another file, in a copy of the package."""
    package = tmp_path / "fairdial"
    shutil.copytree(Path(fairdial.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    for name, code in PARTS.items():
        imports = "from fairdial.runtime.compiling import inlined, kernel\n"
        (package / f"learners/{name}.py").write_text(imports + code)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(first=""):
        code = f"{first}from fairdial.learners.whole import whole; print(whole())"
        command = [sys.executable, "-B", "-c", code]
        ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        return ran.stdout.strip(), ran.stderr

    return run


def test_compiling_happens_once_for_each_version_and_says_so(run, tmp_path):
    assert [run(), run()] == [("1", COMPILING), ("1", "")]
    part = tmp_path / "fairdial/learners/part.py"
    part.write_text(part.read_text().replace("return 1", "return 2"))
    assert [run(), run()] == [("2", COMPILING), ("2", "")]


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on a file's size")
def test_a_cache_that_is_full_or_emptied_is_done_without(run, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); "
    assert [run(full), run()] == [("1", COMPILING)] * 2
    for pattern in ("*.nbc", "*.nbi"):
        for file in (tmp_path / "cache").rglob(pattern):
            file.write_bytes(b"")
        assert run() == ("1", COMPILING)
    assert run() == ("1", "")
