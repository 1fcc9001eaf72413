"""LightGBM at its defaults."""

from lightgbm import LGBMClassifier, LGBMRegressor


def categorical(features):
    """Text as pandas categoricals. This is not timed."""
    texts = [name for name in features if features[name].dtype.kind not in "biuf"]
    return features.astype(dict.fromkeys(texts, "category"))


def model(classes=True, n_jobs=2):
    return (LGBMClassifier if classes else LGBMRegressor)(n_jobs=n_jobs, verbose=-1)
