"""scikit-learn's models, with fairdial's settings, on coded matrices."""

import pandas as pd
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def coded(features, drop_first=True):
    matrix = pd.get_dummies(features, drop_first=drop_first, dtype=float).astype(float)
    return ((matrix - matrix.mean()) / matrix.std()).to_numpy()


def forest(matrix, outcome, trees):
    model = RandomForestClassifier(trees, min_samples_split=11, n_jobs=-1, random_state=0)
    return model.fit(matrix, outcome)


def neighbors(matrix, outcome):
    return KNeighborsClassifier(25, n_jobs=-1).fit(matrix, outcome).predict_proba(matrix)


def logistic(matrix, outcome):
    return LogisticRegression(alpha=0, solver="newton-cholesky").fit(matrix, outcome)


def least_squares(matrix, outcome):
    return LinearRegression().fit(matrix, outcome)


def counterpart(method, classes, columns, trees):
    """The usual pipeline for a raw table, ending in the model that is most like ours."""
    if method == "forest":
        options = {"min_samples_split": 11, "n_jobs": -1, "random_state": 0}
        model = RandomForestClassifier(trees, **options)
        if not classes:
            model = ensemble.RandomForestRegressor(trees, max_features=1 / 3, **options)
    elif method == "adjusted":
        kinds = ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier
        model = kinds[classes](random_state=0)
    elif method == "neighbors":
        model = KNeighborsClassifier(25) if classes else KNeighborsRegressor(25)
    else:
        model = LogisticRegression(max_iter=1000) if classes else LinearRegression()
    numbers = list(columns.select_dtypes("number"))
    filled = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    coder = make_column_transformer(
        ("passthrough" if method in ("forest", "adjusted") else filled, numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(coder, model)
