"""What only a real process shows: imports, pipes, terminals, signals and installs."""

import json
import os
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "fairdial"]
COLUMNS = ["--sensitive", "race", "--outcome", "repaid", "--score", "model_score"]
FIT = "fit loans.csv --outcome repaid --method ridge --save m.fairdial"
PREDICT = [*COMMAND, "predict", "m.fairdial", "loans.csv", "--output", "scored.csv"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "fairdial", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    modules = imported("--help")
    assert "typer" in modules
    assert not modules & {"numpy", "pandas", "rich", "duckdb"}


def test_audit_imports_no_model_library(loans):
    modules = imported("audit", "loans.csv", *COLUMNS)
    assert "pandas" in modules
    assert not modules & {"scipy.stats", "sklearn", "numba", "matplotlib"}


def test_a_linear_model_predicts_without_a_model_library(fairdial):
    fairdial("fit loans.csv --outcome repaid --sensitive race --method ridge --save model")
    modules = imported("predict", "model", "loans.csv")
    assert "fairdial.cli.scoring" in modules
    assert not modules & {"scipy.stats", "sklearn", "numba"}


def test_standard_input(fairdial):
    command = [*COMMAND, "audit", "-", *COLUMNS, "--json"]
    ran = subprocess.run(command, input=Path("loans.csv").read_bytes(), capture_output=True)
    assert json.loads(ran.stdout) == json.loads(fairdial("audit loans.csv --json", *COLUMNS).out)
    assert ran.stderr == b""


@posix
def test_progress_shows_on_a_terminal_and_not_in_the_json(loans):
    ours, theirs = os.openpty()
    command = [*COMMAND, "audit", "loans.csv", *COLUMNS, "--json"]
    environment = os.environ | {"TERM": "xterm"}
    shown = b""
    with open("out.json", "wb") as out:
        process = subprocess.Popen(command, stdout=out, stderr=theirs, env=environment)
    os.close(theirs)
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert process.wait() == 0
    assert b"Working" in shown
    assert json.loads(Path("out.json").read_text())["settings"]["sensitive"] == ["race"]


def assert_untouched():
    assert Path("scored.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["loans.csv", "m.fairdial", "scored.csv"]


@posix
@pytest.mark.parametrize(("name", "said"), [("SIGINT", "Stopped.\n"), ("SIGHUP", "")])
def test_an_interrupt_is_prompt_and_leaves_nothing(fairdial, name, said):
    fairdial(FIT)
    header, rows = Path("loans.csv").read_text().split("\n", 1)
    Path("loans.csv").write_text(f"{header}\n{rows * 500}")
    Path("scored.csv").write_text("old")
    # Under nohup the child would inherit an ignored SIGHUP.
    heeding = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    process = subprocess.Popen(PREDICT, stderr=subprocess.PIPE, text=True, preexec_fn=heeding)
    while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".*.part")):
        time.sleep(0.01)
    process.send_signal(signal.Signals[name])
    assert process.communicate(timeout=5)[1] == said
    assert process.returncode == 128 + signal.Signals[name]
    assert_untouched()


@posix
def test_a_full_disk_leaves_nothing(fairdial):
    fairdial(FIT)
    Path("scored.csv").write_text("old")
    # A limit on the size of files makes a write fail halfway, as a full disk does.
    limited = ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", *PREDICT]
    ran = subprocess.run(limited, capture_output=True, text=True)
    assert ran.returncode == 2
    assert ran.stderr.startswith('Error: Cannot write "scored.csv"')
    assert_untouched()


def test_a_wheel_and_a_git_url_run_the_demo_outside_the_checkout(tmp_path, missing):
    uv = shutil.which(
        "uv", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    )
    if uv is None or shutil.which("git") is None:
        missing("uv and git are needed")

    def call(*command, **options):
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    call(uv, "build", "--wheel", "--out-dir", "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "src", copy / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = ("git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        call(*git, *step)
    # The dependencies are borrowed. A folder on PYTHONPATH does not bring its editable installs.
    borrowed = os.environ | {"PYTHONPATH": os.pathsep.join(site.getsitepackages())}
    borrowed["NUMBA_CACHE_DIR"] = str(tmp_path / "kernels")  # compiled once, for both
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    for page, package in {"wheel.html": wheel, "git.html": f"git+{copy.as_uri()}"}.items():
        call(uv, "venv", "--clear", "--python", sys.executable, "env")
        call(uv, "pip", "install", "--python", "env", "--no-deps", package)
        where = "import fairdial; print(fairdial.__file__)"
        assert call(scripts / "python", "-c", where, env=borrowed).startswith(str(tmp_path))
        printed = call(scripts / "fairdial", "demo", "--html", page, env=borrowed)
        assert all(proxy in printed for proxy in ("income", "postcode", "age"))
        assert "simulated loans" in (tmp_path / page).read_text("utf-8")


@posix
@pytest.mark.parametrize("more", [[], ["--json"]])
def test_a_closed_pipe_is_no_finding(loans, more):
    gate = ["--tolerance", "1", "--min-ratio", "0", "--fail-on", "demographic_parity"]
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "audit", "loans.csv", *COLUMNS, *gate, *more]
    ran = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (141, b"")


def test_a_fault_of_ours_is_no_finding():
    code = "from fairdial.cli import main; main.run = lambda: 1 / 0; main.main()"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert ran.returncode == 3
    assert b"ZeroDivisionError" in ran.stderr


def test_a_result_prints_to_a_windows_stream():
    code = "import fairdial as fd; print(fd.audit(sensitive=[*'a\\u4e2d'], prediction=[0, 1]))"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    ran = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert rb"\u4e2d" in ran.stdout


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_is_one_message(loans):
    with open("/dev/full", "wb") as full:
        command = [*COMMAND, "audit", "loans.csv", *COLUMNS]
        ran = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ran.returncode, len(ran.stderr.splitlines())) == (2, 1)
