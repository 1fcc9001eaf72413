"""A quick run of `benchmarks.real_tables`, and the searches that untidy tables used to break."""

import json

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks import real_tables
from fairdial.cli.main import run

MOST_ROWS = 2500


@pytest.mark.parametrize("case", real_tables.CASES, ids=str)
def test_every_estimator_and_the_search_on_every_table(case, data_path):
    data_path(f"{case.file}.csv")
    data = case.table()
    if not case.person and len(data) > MOST_ROWS:
        data = data.sample(MOST_ROWS, random_state=0)
    with threadpool_limits(1):  # the peers' spinning threads would starve the other tests
        excess = real_tables.against_peers(case, data, trees=60)
    assert max(excess.values()) < 1, excess
    found = real_tables.search(case, data)
    assert np.isfinite(found.candidates[["loss", "unfairness", "cost"]]).all(axis=None)
    assert np.isfinite(found.held_out.filter(regex="loss|unfairness")).all(axis=None)
    assert found.model is not None


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("nhanes.csv", "--sensitive Race1 --outcome Diabetes --drop WTINT2YR"),
        ("credit_data.csv", "--sensitive Marital --outcome Status --positive good"),
        ("wage_panel.csv", "--sensitive race --outcome union --person person"),
    ],
)
def test_the_default_search_from_the_command_line(name, options, data_path, capsys):
    assert run(["tradeoff", str(data_path(name)), *options.split(), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert len({row["method"] for row in found["candidates"]}) == 9
    assert all(row["loss"] > 0.09 and row["unfairness"] >= 0 for row in found["candidates"])
    counts = [row["value"] for row in found["after"]["overall"] if row["metric"] == "count"]
    assert counts == [found["settings"]["set_aside_rows"]]
    assert found["held_out"][1]["loss"] < found["candidates"][-1]["loss"]
    # Only NHANES is large enough, by its columns, for methods that lose to be left early.
    left = [note for note in found["notes"] if "only a few settings of neighbors" in note]
    assert len(left) == (name == "nhanes.csv")
