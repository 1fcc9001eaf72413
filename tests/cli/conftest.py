from dataclasses import dataclass

import pytest
from scipy.special import expit

import fairdial as fd
from fairdial.cli.main import run


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def loans(tmp_path, monkeypatch):
    """The table in loans.csv, in an otherwise empty working folder."""
    data = fd.datasets.make_loans(1200)
    data["model_score"] = expit(data["income"] / 15_000 - 1.5 - 4 * data["debt_ratio"])
    monkeypatch.chdir(tmp_path)
    data.to_csv("loans.csv", index=False)
    return data


@pytest.fixture
def fairdial(loans, capsys):
    """Runs a command line in this process. Words after the first string are passed whole."""

    def fairdial(line, *words):
        status = run([*line.split(), *words])
        return Ran(status, *capsys.readouterr())

    return fairdial
