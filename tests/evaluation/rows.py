import numpy as np
import polars as pl


def noisy(rows=240, seed=0):
    """Text, floats and integers with nulls, coarse enough for some granules to be mixed."""
    random = np.random.default_rng(seed)
    labels = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    frame = pl.DataFrame(
        {
            "colour": np.array(list("rgbw"))[(labels + random.integers(0, 3, rows)) % 4],
            "size": random.normal(labels, 0.8).round(2),
            "count": random.integers(0, 3, rows) * 10**6,
        }
    )
    blank = (pl.when(pl.Series(random.random(rows) > 0.1)).then(name) for name in frame.columns)
    return frame.with_columns(*blank, y=np.array(["ash", "elm", "oak"])[labels])
