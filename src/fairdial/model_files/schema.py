"""What a model file may hold, under names of its own.

A record lists its fields between spaces. Write `stored=attribute` where the code's name differs.
The names on the left, and those of the records, are the format: changing one takes a migration.
An estimator's record has its public name and arguments, and the fields in its `Method.saved`.
"""

import dataclasses

from fairdial.learners.neighbors.model import Neighbors
from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.boosting import Boosted
from fairdial.learners.trees.ensemble import Ensemble
from fairdial.model_files.integrity import check_binning, check_forest, check_neighbors
from fairdial.model_files.records import LINEAR_PARTS, Record
from fairdial.remedies.limits.group_model import GroupModel
from fairdial.remedies.methods import estimator_methods
from fairdial.remedies.user_estimator.model import Input, UserEstimator
from fairdial.search.refitting import BestWithin
from fairdial.search.scorers import Scorer
from fairdial.tables.group_coding import GroupCoding
from fairdial.tables.probabilities import GroupProbabilities

_FITTED = (
    "classes_ notes_ n_features_in_ columns_ feature_names_in_ features_ gap_ names_rare_groups_ "
    "own_threshold_"
)


PARTS = LINEAR_PARTS | {
    "Binning": Record(Binning, "n_levels edges", check_binning),
    "Forest": Record(
        Ensemble, "binning splits leaves starts level_bins centre scale", check_forest
    ),
    "Boosted": Record(Boosted, "ensembles n_classes"),
    "Membership": Record(GroupModel, "model outcomes shares outcome_shares steering"),
    "Groups": Record(GroupCoding, "name labels edges unknown"),
    "GroupProbabilities": Record(GroupProbabilities, "columns name"),
    "Neighbors": Record(
        Neighbors, "centres factors categorical points values k decimals", check_neighbors
    ),
    "Input": Record(Input, "feature form label fill"),
    "Wrapped": Record(UserEstimator, "estimator inputs by_name n_classes classes constant"),
    "_BestWithin": Record(BestWithin, "limit score unfairness"),
    "_Scorer": Record(
        Scorer,
        "criterion sensitive given positive min_group_size threshold allow_sensitive "
        "unknown requests favorable selection_rate min_ratio reference confidence weight",
    ),
}


def records() -> dict[str, Record]:
    """By stored name: the parts, and every remedy's estimators."""
    found = dict(PARTS)
    for method in estimator_methods().values():
        for kind in (method.classifier, method.regressor):
            arguments = " ".join(field.name for field in dataclasses.fields(kind))
            found[kind.__name__] = Record(kind, f"{arguments} {_FITTED} {method.saved}")
    return found
