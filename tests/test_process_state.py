"""Whatever runs, on however many threads, the process is left as it was."""

import csv
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

import fairdial as fd


def state():
    hooks = warnings.showwarning, warnings._showwarnmsg_impl
    return list(warnings.filters), hooks, dict(matplotlib.rcParams), csv.field_size_limit()


@pytest.mark.parametrize("job", ["fit", "page", "read"])
def test_threads_leave_the_process_as_it_was(job, tmp_path):
    loans = fd.datasets.make_loans(800)
    loans.assign(remark=["x" * 200_000, *[""] * 799]).to_csv(tmp_path / "loans.csv", index=False)
    audit = fd.audit(loans, sensitive="race", score="debt_ratio")

    def run(seed):
        if job == "fit":
            model = fd.AdjustedClassifier(sensitive="race", limit=0.5, cv=2, random_state=seed)
            return len(model.fit(loans.drop(columns="repaid"), loans["repaid"]).features_)
        return audit.to_html() if job == "page" else fd.read_table(tmp_path / "loans.csv").shape

    limit = csv.field_size_limit()
    expected = run(0)  # the first run imports libraries, which add filters of their own
    with matplotlib.rc_context({"lines.linewidth": 7}):
        before = state()
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(run, range(6))) == [expected] * 6
        assert state() == before
    assert csv.field_size_limit() == limit
