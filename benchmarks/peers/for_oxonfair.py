"""OxonFair without S at prediction, on cross-validated LightGBM models of outcome and group."""

import numpy as np
from oxonfair import DataDict, FairPredictor, group_metrics
from sklearn.model_selection import cross_val_predict

from benchmarks.peers import for_lightgbm


class Sweep:
    def __init__(self, features, outcome, group):
        targets = outcome, group
        held_out = np.hstack(
            [
                cross_val_predict(for_lightgbm.model(), features, x, method="predict_proba")
                for x in targets
            ]
        )
        self._models = [for_lightgbm.model().fit(features, x) for x in targets]
        self._fair = FairPredictor(
            lambda both: both[:, :2].copy(),
            DataDict(outcome, held_out, group),
            inferred_groups=lambda both: both[:, 2:].copy(),
        )
        self._solved = False

    def meet(self, limit):
        """The frontier is worked out once, for the first limit."""
        aim = group_metrics.accuracy, group_metrics.demographic_parity, limit
        self._fair.fit(*aim, recompute=not self._solved)
        self._solved = True
        return self

    def predict_proba(self, features):
        both = np.hstack([model.predict_proba(features) for model in self._models])
        return np.asarray(self._fair.predict_proba(both))
