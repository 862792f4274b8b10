"""Generated tables, seeded, in which every attribute says a little about the class."""

import numpy as np
import polars as pl

DECISION = "y"


def coded(rows, *, columns=20, classes=3, values=None, seed=0):
    """Integer attributes of 2 to 20 values, or of the given numbers of values."""
    random = np.random.default_rng(seed)
    labels = random.integers(0, classes, rows)
    data = {}
    for at, size in enumerate(values or np.linspace(2, 20, columns).astype(int)):
        # A fifth of the rows take their class's favourite value.
        favourite = random.integers(0, size, classes)[labels]
        noise = random.integers(0, size, rows)
        data[f"a{at}"] = np.where(random.random(rows) < 0.2, favourite, noise)
    return pl.DataFrame(data | {DECISION: labels})


def as_text(frame, prefix="value_"):
    """The same table with strings for codes."""
    return frame.select(
        pl.lit(pl.Series([f"{prefix}{code:03}" for code in range(values.max() + 1)]))
        .gather(values)
        .alias(values.name)
        for values in frame
    )


def mixed(rows, *, seed=0):
    """12 string and 8 float attributes."""
    frame, random = coded(rows, columns=12, seed=seed), np.random.default_rng(seed + 1)
    shifts = np.random.default_rng(0).normal(0, 0.3, (8, 3))
    labels = frame[DECISION].to_numpy()
    floats = {f"x{at}": random.normal(size=rows) + shift[labels] for at, shift in enumerate(shifts)}
    return as_text(frame).with_columns(**floats)


def ruled(rows, *, seed=0):
    """20 attributes, of which four set the class together, with 5% of the labels redrawn."""
    random = np.random.default_rng(seed)
    frame = coded(rows, seed=seed).drop(DECISION)
    sets_class = (pl.col("a1") * (pl.col("a3") > 1) + pl.col("a5") // 3 + (pl.col("a8") > 4)) % 3
    redrawn = pl.Series(random.integers(0, 3, rows))
    label = pl.when(pl.Series(random.random(rows) < 0.05)).then(redrawn).otherwise(sets_class)
    return frame.with_columns(label.alias(DECISION))


def as_arrays(frame):
    """scikit-learn's best input: a column-major array, and the labels."""
    return frame.drop(DECISION).to_numpy(order="fortran"), frame[DECISION].to_numpy()
