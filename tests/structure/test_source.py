"""Rules for the source that no linter checks."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import fairdial as fd
from fairdial.report.tables import write_tables
from fairdial.results.path import CoefficientPath

OWN = [getattr(fd, name) for name in fd.__all__ if name != "datasets"]
PUBLIC = [x for x in OWN if not (isinstance(x, type) and issubclass(x, Exception))]
PUBLIC += [fd.datasets.make_loans, fd.datasets.fetch_compas, write_tables, CoefficientPath]
METHODS = {
    method
    for kind in PUBLIC
    for name, method in inspect.getmembers(kind, inspect.isfunction)
    if name[0] != "_" and method.__module__.startswith("fairdial.")
}


def entries(target, heading):
    found = re.search(rf"^{heading}\n-+\n(.*?)(?:\n\n|\Z)", inspect.getdoc(target), re.M | re.S)
    return dict(re.findall(r"^(\w+) : (.*)\n    \S", found[1], re.M)) if found else {}


@pytest.mark.parametrize(
    "target",
    [*PUBLIC, *sorted(METHODS, key=lambda x: x.__qualname__)],
    ids=lambda x: x.__qualname__,
)
def test_help_is_enough(target):
    text, parameters = inspect.getdoc(target), dict(inspect.signature(target).parameters)
    parameters.pop("self", None)
    if hasattr(target, "report_folder"):
        assert set(target._parts) <= set(entries(target, "Attributes"))
    else:
        documented = entries(target, "Parameters")
        assert list(documented) == list(parameters)
        for name, parameter in parameters.items():
            assert ("default=" in documented[name]) == (parameter.default is not parameter.empty)
        assert ("Attributes\n---" if isinstance(target, type) else "Returns\n---") in text
    assert target in METHODS or "Examples\n--------\n>>> " in text


def test_no_private_name_of_another_library_is_used():
    """A private name counts as ours if our source defines it."""
    trees = [ast.parse(x.read_text("utf-8")) for x in Path(fd.__file__).parent.rglob("*.py")]
    used, defined = set(), {"_exit"}  # os._exit is documented
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Attribute):
            own = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
            (defined if own else used).add(node.attr)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.ImportFrom):
            used |= {*node.module.split("."), *(alias.name for alias in node.names)}
    foreign = {name for name in used - defined if re.fullmatch("_[^_].*|unsafe", name)}
    assert foreign == set()
