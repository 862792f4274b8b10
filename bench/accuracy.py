"""Accuracy on the rough-prior paper's 18 UCI data sets, as Markdown tables.

DATA_FOLDER holds a CSV file for each set, with its classes in the column `class`, and a
`datasets.json` that gives each set's `file`, its `numeric` and `nominal` columns, and under `paper`
the printed `table2` and `table3`. Every figure is a mean over seeds of stratified 10-fold
cross-validation, with everything fitted on the training folds.
"""

import argparse
import json
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

import rsframe as rs

DECISION = "class"
METRICS = ("accuracy", "precision", "recall", "f1")
BINNINGS = ("auto", "mdlp", "canopy", "quantile", "width")
OURS = ("naive", "granular")
PEERS = ("CategoricalNB", "HistGradientBoosting", "RandomForest")


@dataclass(frozen=True)
class DataSet:
    name: str
    frame: pl.DataFrame
    numeric: list
    nominal: list
    paper: dict

    def validated(self, seed, **options):
        columns = {"numeric": self.numeric, "nominal": self.nominal}
        return rs.cross_validate(self.frame, DECISION, seed=seed, **columns, **options)

    def metrics(self, seeds, **options):
        """Our metrics, as means over the seeds."""
        runs = pl.concat(self.validated(seed, **options).metrics for seed in seeds)
        return runs.mean().row(0, named=True)


def paper(sets, options):
    """Tables 2 and 3 of the paper, with Canopy-K-means, beside the printed figures."""
    variants = {
        "nbc": {"prior": "frequency"},
        "rsbc": {"prior": "rough"},
        "blended": {"prior": "blended"},
        "tuned": {"prior": "frequency", "smoothing": "tuned"},
    }
    found = {
        (each.name, name): each.metrics(options.seeds, discretize="canopy", **variant)
        for each in sets
        for name, variant in variants.items()
    }
    for metric in METRICS:
        rows = {
            each.name: {
                "frequency": found[each.name, "nbc"][metric],
                "rough": found[each.name, "rsbc"][metric],
                "blended": found[each.name, "blended"][metric],
                "frequency, printed": each.paper["table2"][metric]["nbc"],
                "rough, printed": each.paper["table2"][metric]["rsbc"],
            }
            for each in sets
        }
        show(f"Table 2: {metric} (%) by prior", rows)
    rows = {
        each.name: {
            "tuned smoothing": found[each.name, "tuned"]["accuracy"],
            "rough": found[each.name, "rsbc"]["accuracy"],
            "Dirichlet, printed": each.paper["table3"]["dirichlet_prior"],
            "rough, printed": each.paper["table3"]["rough_set_prior"],
        }
        for each in sets
        if each.paper["table3"]
    }
    show(
        "Table 3: accuracy (%), with tuned smoothing as our stand-in for the Dirichlet prior", rows
    )


def binning(sets, options):
    """The naive method under each way to bin, on the sets that have numeric columns."""
    found = {
        each.name: {name: each.metrics(options.seeds, discretize=name) for name in BINNINGS}
        for each in sets
        if each.numeric
    }
    show_both("Binning", found)


def learners(sets, options):
    """Our two methods and scikit-learn's classifiers, on the same folds."""
    found = {
        each.name: {
            name: each.metrics(options.seeds, method=name)
            if name in OURS
            else peer_metrics(each, name, options.seeds)
            for name in options.learners
        }
        for each in sets
    }
    show_both("Learners", found)


def peer_metrics(data, name, seeds):
    """Accuracy and log loss as rsframe defines them, on the folds that it deals."""

    def codes(column):
        return (pl.col(column).rank("dense") - 1).fill_null(pl.col(column).n_unique() - 1)

    x = data.frame.select(*data.numeric, *map(codes, data.nominal)).cast(pl.Float64).to_numpy()
    y = data.frame.select(codes(DECISION)).to_series().to_numpy()
    right, losses = [], []
    for seed in seeds:
        folds = data.validated(seed).predictions["fold"].to_numpy()
        chances = np.zeros((len(y), y.max() + 1))
        for fold in np.unique(folds):
            held = folds == fold
            model = peer(name, x, len(data.numeric), seed).fit(x[~held], y[~held])
            chances[np.ix_(held, model.classes_)] = model.predict_proba(x[held])
        right.append(chances.argmax(axis=1) == y)
        losses.append(-np.log(chances[np.arange(len(y)), y].clip(1e-6)))
    return {"accuracy": np.mean(right), "log_loss": np.mean(losses)}


def peer(name, x, n_numeric, seed):
    """A classifier with its default settings, for numeric columns followed by category codes."""
    numeric, nominal = list(range(n_numeric)), list(range(n_numeric, x.shape[1]))
    if name == "HistGradientBoosting":
        return HistGradientBoostingClassifier(
            categorical_features=nominal or None, random_state=seed
        )
    if name == "RandomForest":
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        encode = make_column_transformer(("passthrough", numeric), (one_hot, nominal))
        return make_pipeline(encode, RandomForestClassifier(random_state=seed))
    bins = KBinsDiscretizer(encode="ordinal", quantile_method="averaged_inverted_cdf")
    binned = make_pipeline(SimpleImputer(strategy="median"), bins)
    encode = make_column_transformer((binned, numeric), ("passthrough", nominal))
    sizes = [1] * n_numeric + [int(x[:, at].max()) + 1 for at in nominal]
    return make_pipeline(encode, CategoricalNB(min_categories=sizes))


def show_both(title, found):
    for metric, unit, style in (("accuracy", " (%)", ".2%"), ("log_loss", "", ".3f")):
        rows = {
            name: {column: figures[metric] for column, figures in row.items()}
            for name, row in found.items()
        }
        show(f"{title}: {metric.replace('_', ' ')}{unit}", rows, style)


def show(title, rows, style=".2%"):
    """Print a row of figures for each data set, and their means."""
    if not rows:
        return
    table = pl.DataFrame(list(rows.values()))
    print(f"\n### {title}\n\n| data set | {' | '.join(table.columns)} |")
    print("|---|" + "--:|" * table.width)
    for name, row in zip([*rows, "**mean**"], [*table.rows(), table.mean().row(0)], strict=True):
        cells = (format(figure, style).rstrip("%") for figure in row)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parts = {part.__name__: part for part in (paper, binning, learners)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", nargs="+", help="data sets by name; all by default")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--learners", nargs="+", choices=OURS + PEERS, default=OURS + PEERS)
    options = parser.parse_args()
    if not (index := options.folder / "datasets.json").is_file():
        parser.error(f"there is no {index}")
    known = json.loads(index.read_text(encoding="utf-8"))
    if unknown := set(options.sets or ()) - known.keys():
        parser.error(f"no data set {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    sets = [
        DataSet(
            name,
            pl.read_csv(options.folder / about["file"], infer_schema_length=None),
            about["numeric"],
            about["nominal"],
            about["paper"],
        )
        for name, about in known.items()
        if name in (options.sets or known)
    ]
    # Classes of rough mass 0, and tied quantiles in the peers, are expected here.
    warnings.simplefilter("ignore", UserWarning)
    for part in options.parts:
        parts[part](sets, options)


if __name__ == "__main__":
    main()
