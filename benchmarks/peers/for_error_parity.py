"""error-parity's randomised group thresholds, on cross-validated LightGBM scores."""

from error_parity import RelaxedThresholdOptimizer
from sklearn.model_selection import cross_val_predict

from benchmarks.peers import for_lightgbm


def decisions(features, outcome, group, limit, new, new_group):
    held_out = cross_val_predict(for_lightgbm.model(), features, outcome, method="predict_proba")
    optimizer = RelaxedThresholdOptimizer(
        predictor=lambda scores: scores, constraint="demographic_parity", tolerance=limit
    )
    optimizer.fit(X=held_out[:, 1], y=outcome, group=group)
    scores = for_lightgbm.model().fit(features, outcome).predict_proba(new)[:, 1]
    return optimizer.predict(scores, group=new_group)
