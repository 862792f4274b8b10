"""The same rows give the same attributes, model and scores, in whatever form they come."""

from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rsframe as rs

pytestmark = pytest.mark.filterwarnings("ignore::rsframe.errors.RsframeWarning")

HEIGHT = 240
VALUES = {
    "small": [-3, 0, 1, 7],
    "many": list(range(0, 420, 7)),
    "huge": [2**53 + 1, 2**53 + 3, -(2**62)],
    "float": [step / 7 for step in range(-40, 40)],
    "extreme": [1e-300, -2.5e17, 0.1, 3.0],
    "flag": [True, False],
    "word": ["red", "São Paulo", "a,b", 'say "hi"', "two\nlines", "=1+1"],
    "code": ["007", "7", "12", "A1"],
    "day": [date(2024, 1, 1) + timedelta(days) for days in range(0, 400, 9)],
}
CLASSES = [[0, 1], [True, False], ["no", "yes", "perhaps"]]
PARTITIONS = [[1, 2, 30], ["007", "12"], ["a b", "c/d", "é"], [True, False]]


def random_rows(seed):
    """Some columns of each sort, with or without nulls, that each tell a little of the class."""
    rng = np.random.default_rng(seed)
    classes = CLASSES[seed % len(CLASSES)]
    labels = rng.integers(len(classes), size=HEIGHT)

    def drawn(values):
        places = (rng.random(HEIGHT) + labels / len(classes)) / 2 * len(values)
        places = np.where(rng.random(HEIGHT) < 0.3, rng.random(HEIGHT) * len(values), places)
        nulls = rng.random(HEIGHT) < rng.choice([0, 0.1])
        return [None if null else values[int(at)] for at, null in zip(places, nulls, strict=True)]

    names = rng.choice(list(VALUES), size=5, replace=False).tolist()
    columns = {name: drawn(VALUES[name]) for name in names}
    columns["part"] = drawn(PARTITIONS[seed % len(PARTITIONS)])
    return pl.DataFrame({"row": range(HEIGHT), **columns, "y": [classes[at] for at in labels]})


def forms_of(rows, folder):
    import pyarrow.dataset

    # pandas gets nullable dtypes, and the row labels that a shuffle leaves.
    pandas = rows.to_pandas(use_pyarrow_extension_array=True).sample(frac=1, random_state=0)
    rows.write_parquet(folder / "rows.parquet")
    rows.write_csv(folder / "rows.csv")
    pandas.to_parquet(folder / "pandas.parquet")
    pandas.to_csv(folder / "pandas.csv")
    pyarrow.dataset.write_dataset(
        rows.to_arrow(),
        folder / "parts",
        format="parquet",
        partitioning=["part"],
        partitioning_flavor="hive",
    )
    frames = {"polars": rows, "pandas": pandas, "arrow": rows.to_arrow()}
    return frames | {path.name: path for path in sorted(folder.iterdir())}


def scores(model, source):
    return model.score(source, keep="row").lazy().sort("row").collect()


@pytest.mark.parametrize("seed", range(4))
def test_any_pairing_of_fit_and_score(tmp_path, seed):
    rows = random_rows(seed)
    forms, by = forms_of(rows, tmp_path), rows.columns[1:-1]
    models = {name: rs.fit(source, "y", by=by) for name, source in forms.items()}
    expected = scores(models["polars"], rows)
    assert expected["prediction"].n_unique() > 1
    for (fitted, model), (scored, source) in product(models.items(), forms.items()):
        try:
            assert_frame_equal(scores(model, source), expected)
        except AssertionError as error:
            pytest.fail(f"fitted on {fitted} and scored on {scored}: {error}")


@pytest.mark.parametrize("seed", range(4, 6))
def test_the_default_attributes_and_the_granules(tmp_path, seed):
    rows = random_rows(seed)
    forms, by = forms_of(rows, tmp_path), rows.columns[1:-1]
    chosen, rules = (
        list(rs.fit(rows, "y").attributes),
        rs.granulate(rows, "y", by).algorithm().rules,
    )
    for name, source in forms.items():
        expected = [each for each in chosen if (name, each) != ("parts", "part")]
        assert list(rs.fit(source, "y").attributes) == expected, name
        assert_frame_equal(rs.granulate(source, "y", by).algorithm().rules, rules)
