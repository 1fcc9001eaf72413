import functools
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import fairdial as fd

matplotlib.use("agg")

HOSTILE = ["<script>alert(1)</script>", "=1+1", "[red]", "$x$", 'a"; DROP', "_hidden", r"$\no$"]


@pytest.fixture(scope="session")
def people():
    """Simulated people with a column for each argument of an audit."""
    rng = np.random.default_rng(0)
    n = 700
    group = rng.choice(["north", "south", "west"], n, p=[0.5, 0.3, 0.2])
    score = np.round(rng.beta(2 + (group == "north"), 2.5), 3)
    wage = rng.normal(50_000, 9_000, n)
    grade = rng.choice(["low", "middle", "top"], n)
    return pd.DataFrame(
        {
            "region": group,
            "sex": rng.choice(["F", "M"], n),
            "age": rng.uniform(20, 70, n),
            "hostile": np.resize(HOSTILE, n),
            "score": score,
            "points": np.round(300 + 550 * score),
            "repaid": np.where(rng.random(n) < score, "Yes", "No"),
            "approved": np.where(score > 0.5, "Yes", "No"),
            "wage": wage,
            "offer": wage + rng.normal(0, 3_000, n),
            "grade": grade,
            "guess": np.where(rng.random(n) < 0.7, grade, "middle"),
            "weight": rng.uniform(0.2, 3, n),
        }
    )


def _audits(people):
    def audit(data=people, **arguments):
        return lambda: fd.audit(data, **{"sensitive": "region"} | arguments)

    scored = {"outcome": "repaid", "score": "score"}
    by_class = {label: (people["guess"] == label) * 0.8 + 0.1 for label in ("low", "top")}
    gaps = people.assign(region=people["region"].mask(people.index < 30))
    dated = people.assign(date=pd.date_range("2026-01-01", periods=len(people), freq="5h"))
    estimated = fd.GroupProbabilities({"$north$": 0.1 + 0.8 * (people["region"] == "north")})
    return {
        "scores": audit(**scored),
        "decisions": audit(outcome="repaid", prediction="approved", given="sex"),
        "decisions alone": audit(prediction="approved", favorable="Yes"),
        "decisions and scores": audit(**scored, prediction="approved"),
        "scores alone": audit(score="points", favorable="high"),
        "ranking": audit(outcome="repaid", score="points"),
        "lower": audit(outcome="repaid", score="points", threshold=600, direction="lower"),
        "weights": audit(**scored, weight="weight", favorable="Yes", reference="rest"),
        "two attributes": audit(
            gaps, **scored, sensitive=["region", "sex"], favorable="Yes", min_share=0.1
        ),
        "continuous": audit(**scored, sensitive="age"),
        "regression": audit(outcome="wage", prediction="offer", given="sex"),
        "predictions alone": audit(prediction="offer"),
        "multiclass": audit(outcome="grade", prediction="guess", score=by_class, given="sex"),
        "classes alone": audit(prediction="guess", favorable="top"),
        "nobody selected": audit(**scored, threshold=2, favorable="Yes"),
        "no positives": audit(
            people[(people.region != "west") | (people.repaid == "No")], **scored
        ),
        "one group": audit(people[people.region == "west"], **scored),
        "one row": audit(people[:1], outcome="repaid", prediction="approved"),
        "no known group": audit(people.assign(region=None), **scored),
        "jobs": audit(prediction="approved", favorable="Yes", by="hostile", given="age"),
        "months": audit(dated, **scored, by="date", period="month", person=people.index // 3),
        "estimated": audit(**scored, sensitive=[estimated, "sex"], favorable="Yes"),
        "hostile": audit(**scored, sensitive="hostile", favorable="Yes"),
    }


@pytest.fixture(scope="session")
def example(people):
    """A result by name, made once."""
    loans = fd.datasets.make_loans(1600)
    roles = {"sensitive": "race", "outcome": "repaid"}
    makers = _audits(people) | {
        "proxies": lambda: fd.find_proxies(loans, **roles),
        "continuous proxies": lambda: fd.find_proxies(loans, sensitive=["income", "employment"]),
        "hostile proxies": lambda: fd.find_proxies(
            people[["hostile", "score"]].rename(columns={"score": "$x$"}), sensitive="hostile"
        ),
        "drivers": lambda: fd.find_drivers(
            None,
            people[["hostile", "age", "points", "score"]],
            sensitive="hostile",
            score="score",
            features=["age", "points"],
        ),
        "subgroups": lambda: fd.find_subgroups(
            people[["hostile", "age"]],
            prediction=people["hostile"].isin(HOSTILE[:2]),
            side="higher",
            features=["hostile", "age"],
        ),
        "no subgroup": lambda: fd.find_subgroups(
            people[["age", "wage", "offer"]], outcome="wage", prediction="offer"
        ),
        "comparison": lambda: fd.compare(
            people,
            sensitive=["region", "sex"],
            outcome="repaid",
            scores={HOSTILE[0]: "score", HOSTILE[1]: people["score"] ** 2},
        ),
        "comparison of classes": lambda: fd.compare(
            people,
            sensitive="hostile",
            outcome="grade",
            predictions={"a": "guess", "b": "grade", "c": "guess"},
        ),
        "path": lambda: fd.FairRidgeClassifier(sensitive="race").coefficient_path(
            loans.drop(columns="repaid"), loans["repaid"]
        ),
        "multiclass path": lambda: fd.FairRidgeClassifier(sensitive="sex").coefficient_path(
            people[["sex", "age"]], people["grade"], [1, 0.1, 0.01]
        ),
        "trade-off": lambda: fd.tradeoff(loans, **roles, methods=["ridge", "fair-ridge"]),
        "unmet limit": lambda: fd.tradeoff(
            loans, **roles, methods="ridge", criterion="demographic_parity", limit=0.001
        ),
        "regression trade-off": lambda: fd.tradeoff(
            loans, sensitive="race", outcome="income", methods="ridge", criterion="error_parity"
        ),
    }
    return functools.cache(lambda name: makers[name]())


@pytest.fixture(
    params=[
        *("scores", "decisions", "decisions alone", "decisions and scores", "scores alone"),
        *("ranking", "lower", "weights", "two attributes", "continuous", "regression"),
        *("predictions alone", "multiclass", "classes alone", "nobody selected", "no positives"),
        *("one group", "one row", "no known group", "hostile", "jobs", "months", "estimated"),
        *("proxies", "continuous proxies", "hostile proxies", "path", "multiclass path"),
        *("drivers", "subgroups", "no subgroup", "comparison", "comparison of classes"),
        *("trade-off", "unmet limit", "regression trade-off"),
    ]
)
def result(request, example):
    """Every kind of result in turn."""
    return example(request.param)


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def many_groups():
    """An audit of so many groups; the last, and smallest, has nobody selected."""

    @functools.cache
    def audit(count):
        rng = np.random.default_rng(1)
        group = np.repeat(np.arange(count), 40)[:-10]
        score = rng.random(len(group)) * np.where(group == count - 1, 0.4, 1)
        return fd.audit(
            sensitive=[f"district {number:04}" for number in group],
            outcome=rng.random(len(group)) < score,
            score=score,
            favorable=True,
        )

    return audit


@pytest.fixture
def propublica(table):
    """ProPublica's audit of COMPAS, whose tables are published."""
    data = table("propublica.csv")
    data["two_year_recid"] = data["two_year_recid"].map({0: "No", 1: "Yes"})
    return fd.audit(
        data, sensitive="race", outcome="two_year_recid", score="decile_score", threshold=5
    )


@pytest.fixture(scope="session")
def browser(missing):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        missing("chromium is not on PATH")
    quiet = ("background-networking", "component-update", "sync", "quic", "gpu")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{service}" for service in quiet)]
        chromium = playwright.chromium.launch(executable_path=path, args=flags)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page from a file. Any error, dialog or request fails the test."""
    faults, pages = [], []

    def open_page(result, scripts=True, **options):
        path = tmp_path / f"report{len(pages)}.html"
        result.to_html(path, **options)
        page = browser.new_page(java_script_enabled=scripts)
        pages.append(page)
        own = (path.as_uri(), "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
