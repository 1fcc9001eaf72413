import functools
import os
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def missing():
    """Skip for lack of something, except in CI, where nothing may be lacking."""

    def stop(reason):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return stop


@pytest.fixture(scope="session")
def data_path(missing):
    """The path of a public table in the folder that FAIRDIAL_DATA names."""

    def find(name):
        folder = os.environ.get("FAIRDIAL_DATA")
        if not folder or not (Path(folder) / name).is_file():
            missing(f"{name} is not in the folder that FAIRDIAL_DATA names")
        return (Path(folder) / name).resolve()

    return find


@pytest.fixture(scope="session")
def table(data_path):
    """A fresh copy of a public table, read by pandas."""
    read = functools.cache(lambda name: pd.read_csv(data_path(name)))
    return lambda name: read(name).copy()


@pytest.fixture(autouse=True)
def _book_table_for_its_example(request):
    """The example of `fetch_compas` gets its file from the public tables, not from the network."""
    if request.node.name == "fairdial.datasets.compas.fetch_compas":
        patch, find = map(request.getfixturevalue, ("monkeypatch", "data_path"))
        patch.setattr("fairdial.datasets.compas.URL", find("compas1.RData").as_uri())
        patch.setenv("XDG_CACHE_HOME", str(request.getfixturevalue("tmp_path")))


@pytest.fixture
def compas(table):
    """COMPAS as the book uses it."""
    return table("compas1.csv").drop(columns="decile_score")


@pytest.fixture(params=["pandas", "polars", "arrow"])
def frame(request):
    """Turns a pandas frame into each kind of frame in turn."""
    return {
        "pandas": lambda data: data,
        "polars": pl.from_pandas,
        "arrow": lambda data: pa.Table.from_pandas(data, preserve_index=False),
    }[request.param]
