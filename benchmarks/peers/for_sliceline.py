"""SliceLine, which takes columns that are already in bins."""

import numpy as np


def binned(features):
    """Ten ranges of each number. This is not timed."""
    codes = [
        x.rank(pct=True).mul(10).clip(upper=9.5).astype(int)
        if x.dtype.kind == "f"
        else x.factorize()[0]
        for _, x in features.items()
    ]
    return np.column_stack(codes)


def find(codes, errors):
    """To a depth of two only: at three, it asks for 89 GiB on 200,000 rows of 12 columns."""
    from sliceline.slicefinder import Slicefinder

    return Slicefinder(alpha=0.95, k=5, max_l=2, min_sup=30, verbose=False).fit(codes, errors)
