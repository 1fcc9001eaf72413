"""fairlearn's audit and its reduction."""

from fairlearn import metrics, reductions
from sklearn.metrics import precision_score, zero_one_loss

METRICS = {
    "selection_rate": metrics.selection_rate,
    "tpr": metrics.true_positive_rate,
    "fpr": metrics.false_positive_rate,
    "fnr": metrics.false_negative_rate,
    "precision": precision_score,
    "error_rate": zero_one_loss,
}


def audit(outcome, decision, sensitive, rounds=None):
    bootstrap = {"n_boot": rounds, "ci_quantiles": [0.025, 0.975]} if rounds else {}
    frame = metrics.MetricFrame(
        metrics=METRICS, y_true=outcome, y_pred=decision, sensitive_features=sensitive, **bootstrap
    )
    return frame.by_group


def reduction(learner, criterion, bound, matrix, outcome, sensitive):
    kind = (
        reductions.EqualizedOdds if criterion == "equalized_odds" else reductions.DemographicParity
    )
    model = reductions.ExponentiatedGradient(learner, kind(difference_bound=bound))
    return model.fit(matrix, outcome, sensitive_features=sensitive)
