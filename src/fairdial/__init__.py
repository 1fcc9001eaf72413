"""Find the bias in a predictive model, dial it down, and show what that cost."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairdial.version import __version__ as __version__

if TYPE_CHECKING:
    from fairdial import datasets as datasets
    from fairdial.auditing.audit import audit as audit
    from fairdial.auditing.comparing.compare import compare as compare
    from fairdial.auditing.correlation import s_correlation as s_correlation
    from fairdial.auditing.proxies.hunt import find_proxies as find_proxies
    from fairdial.auditing.subgroups.find import find_subgroups as find_subgroups
    from fairdial.drivers.find import find_drivers as find_drivers
    from fairdial.errors import FairdialError as FairdialError
    from fairdial.errors import InputError as InputError
    from fairdial.errors import ModelFileError as ModelFileError
    from fairdial.files.reader import read_table as read_table
    from fairdial.model_files.saving import load_model as load_model
    from fairdial.model_files.saving import save_model as save_model
    from fairdial.remedies.adjusted import AdjustedClassifier as AdjustedClassifier
    from fairdial.remedies.adjusted import AdjustedRegressor as AdjustedRegressor
    from fairdial.remedies.bounded_correlation import (
        BoundedCorrelationClassifier as BoundedCorrelationClassifier,
    )
    from fairdial.remedies.bounded_correlation import (
        BoundedCorrelationRegressor as BoundedCorrelationRegressor,
    )
    from fairdial.remedies.fair_ridge import FairRidgeClassifier as FairRidgeClassifier
    from fairdial.remedies.fair_ridge import FairRidgeRegressor as FairRidgeRegressor
    from fairdial.remedies.forest import DeweightedForestClassifier as DeweightedForestClassifier
    from fairdial.remedies.forest import DeweightedForestRegressor as DeweightedForestRegressor
    from fairdial.remedies.neighbors import (
        DeweightedNeighborsClassifier as DeweightedNeighborsClassifier,
    )
    from fairdial.remedies.neighbors import (
        DeweightedNeighborsRegressor as DeweightedNeighborsRegressor,
    )
    from fairdial.remedies.retrained import RetrainedClassifier as RetrainedClassifier
    from fairdial.remedies.retrained import RetrainedRegressor as RetrainedRegressor
    from fairdial.remedies.ridge import DeweightedRidgeClassifier as DeweightedRidgeClassifier
    from fairdial.remedies.ridge import DeweightedRidgeRegressor as DeweightedRidgeRegressor
    from fairdial.results.audit import Audit as Audit
    from fairdial.results.comparison import Comparison as Comparison
    from fairdial.results.drivers import Drivers as Drivers
    from fairdial.results.proxies import Proxies as Proxies
    from fairdial.results.subgroups import Subgroups as Subgroups
    from fairdial.results.tradeoff import Tradeoff as Tradeoff
    from fairdial.search.refitting import best_within as best_within
    from fairdial.search.scorers import make_scorer as make_scorer
    from fairdial.search.tradeoff import tradeoff as tradeoff
    from fairdial.tables.probabilities import GroupProbabilities as GroupProbabilities


# Names load on first use, so that `import fairdial` costs nothing.
_MODULES = {
    "auditing.audit": ["audit"],
    "auditing.correlation": ["s_correlation"],
    "auditing.proxies.hunt": ["find_proxies"],
    "auditing.comparing.compare": ["compare"],
    "auditing.subgroups.find": ["find_subgroups"],
    "drivers.find": ["find_drivers"],
    "results.comparison": ["Comparison"],
    "results.drivers": ["Drivers"],
    "results.subgroups": ["Subgroups"],
    "errors": ["FairdialError", "InputError", "ModelFileError"],
    "remedies.adjusted": ["AdjustedClassifier", "AdjustedRegressor"],
    "remedies.bounded_correlation": ["BoundedCorrelationClassifier", "BoundedCorrelationRegressor"],
    "remedies.fair_ridge": ["FairRidgeClassifier", "FairRidgeRegressor"],
    "remedies.forest": ["DeweightedForestClassifier", "DeweightedForestRegressor"],
    "remedies.neighbors": ["DeweightedNeighborsClassifier", "DeweightedNeighborsRegressor"],
    "remedies.retrained": ["RetrainedClassifier", "RetrainedRegressor"],
    "remedies.ridge": ["DeweightedRidgeClassifier", "DeweightedRidgeRegressor"],
    "model_files.saving": ["load_model", "save_model"],
    "results.audit": ["Audit"],
    "results.proxies": ["Proxies"],
    "results.tradeoff": ["Tradeoff"],
    "search.refitting": ["best_within"],
    "search.scorers": ["make_scorer"],
    "search.tradeoff": ["tradeoff"],
    "files.reader": ["read_table"],
    "tables.probabilities": ["GroupProbabilities"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = ["datasets"]
__all__ += sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("fairdial.datasets")
    if name in _HOMES:
        return getattr(import_module(f"fairdial.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fairdial' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
