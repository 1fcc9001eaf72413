import json

import pandas as pd
import pytest

import fairdial as fd
from fairdial.report.tables import write_tables


def test_tables_read_back_unrounded(example, tmp_path):
    audit = example("two attributes")
    write_tables(audit, tmp_path / "new" / "folder")
    for name in ("overall", "metrics", "disparities", "criteria", "impact", "curves"):
        read = pd.read_csv(tmp_path / "new/folder" / f"{name}.csv", engine="pyarrow")
        pd.testing.assert_frame_equal(
            read, getattr(audit, name), check_dtype=False, check_exact=True
        )
    assert list(pd.read_csv(tmp_path / "new/folder/notes.csv")["notes"]) == audit.notes


def test_no_text_is_a_formula_and_numbers_are_untouched(tmp_path):
    names = ["=1+1", "+1 a", "-a", "@a", "\t=a", "a\r=b", "plain"]
    write_tables(fd.audit(sensitive=names, prediction=[1, 0, 1, 0, 1, 0, 1]), tmp_path)
    read = pd.read_csv(tmp_path / "metrics.csv")
    assert {"'=1+1", "'+1 a", "'-a", "'@a", "plain"} < set(read["group"])
    assert not read["group"].str.lstrip().str.startswith(("=", "+", "-", "@")).any()
    assert read["group"].nunique() == len(names)
    assert read["value"].min() < 0


def test_a_tradeoff_writes_its_nested_results(example, tmp_path):
    result = example("trade-off")
    names = {path.stem for path in write_tables(result, tmp_path)}
    assert {"candidates", "held_out", "proxies_ranking", "before_metrics", "after_criteria"} < names
    settings = pd.read_csv(tmp_path / "candidates.csv")["settings"].map(json.loads)
    assert list(settings) == [row["settings"] for row in result.to_dict()["candidates"]]


def test_a_failure_replaces_no_file(example, tmp_path):
    (tmp_path / "overall.csv").write_text("earlier")
    (tmp_path / "notes.csv").mkdir()
    with pytest.raises(fd.InputError, match="not a file"):
        write_tables(example("scores"), tmp_path)
    assert (tmp_path / "overall.csv").read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"overall.csv", "notes.csv"}


def test_a_file_is_no_folder(example, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(fd.InputError, match="Cannot make the folder"):
        write_tables(example("scores"), tmp_path / "file")
