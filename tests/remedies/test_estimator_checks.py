import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairdial as fd

# The checks' tables are too small for any group to steer, and the models with a limit say so.
pytestmark = pytest.mark.filterwarnings("ignore:The limit of")

ESTIMATORS = [
    fd.DeweightedForestClassifier(n_estimators=20),
    fd.DeweightedForestRegressor(n_estimators=20),
    fd.DeweightedNeighborsClassifier(n_neighbors=3),
    fd.DeweightedNeighborsRegressor(n_neighbors=3),
    fd.DeweightedRidgeClassifier(),
    fd.DeweightedRidgeRegressor(),
    fd.FairRidgeClassifier(sensitive=0),
    fd.FairRidgeRegressor(sensitive=0),
    fd.BoundedCorrelationClassifier(sensitive=0),
    fd.BoundedCorrelationRegressor(sensitive=0),
    fd.AdjustedClassifier(sensitive=0),
    fd.AdjustedRegressor(sensitive=0),
    fd.RetrainedClassifier(sensitive=0),
    fd.RetrainedRegressor(sensitive=0),
]


def expected_failures(estimator):
    name, check = type(estimator).__name__, "check_sample_weight_equivalence_on_dense_data"
    if "Forest" in name:
        return {check: "a bootstrap cannot make weights equal repeated rows exactly"}
    if "Adjusted" in name or "Retrained" in name:
        return {check: "boosting's smallest leaf counts rows, and folds split repeated rows"}
    return {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)
