"""scikit-learn's models, with fairdial's settings, on coded matrices."""

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier


def coded(features, drop_first=True):
    matrix = pd.get_dummies(features, drop_first=drop_first, dtype=float).astype(float)
    return ((matrix - matrix.mean()) / matrix.std()).to_numpy()


def forest(matrix, outcome, trees):
    model = RandomForestClassifier(trees, min_samples_split=11, n_jobs=-1, random_state=0)
    return model.fit(matrix, outcome)


def neighbors(matrix, outcome):
    return KNeighborsClassifier(25, n_jobs=-1).fit(matrix, outcome).predict_proba(matrix)


def logistic(matrix, outcome):
    return LogisticRegression(C=float("inf"), solver="newton-cholesky").fit(matrix, outcome)


def least_squares(matrix, outcome):
    return LinearRegression().fit(matrix, outcome)
