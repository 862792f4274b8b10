"""The first pass: the classes, the weights' soundness, and the values that each column takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from rsframe.counting.passes import run_pass
from rsframe.counting.universe import CLASS, COUNT, Universe
from rsframe.dtypes import is_text, nan_as_null
from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision, sort_keys
from rsframe.engine.vocabulary import MOST_TEXTS, collect_with_vocabularies
from rsframe.errors import ColumnError, DataError, LimitError, listing
from rsframe.measures.weights import is_bad_weight

MAX_CLASSES = 10_000
MAX_VALUES = 1_000_000

_MOST_ROWS = 2**32 - 1
_HEAD_ROWS = 16_384
# Whole numbers this close together are coded by subtraction, without finding which occur.
_WIDEST_RUN = 4_096


@dataclass(frozen=True, eq=False)
class Survey:
    """What one cheap pass tells about a universe."""

    universe: Universe
    """The universe to go on with: in memory if it is small, and unfiltered if no row drops out."""
    decision: Decision
    class_sizes: pl.Series
    piece_rows: list[int]
    """The rows in each piece of the universe, whatever their weights."""
    attributes: dict[str, Attribute]
    """Each condition as it is: with its values listed where that is cheap, and otherwise raw."""

    @property
    def rows(self) -> int:
        return sum(self.piece_rows)

    @property
    def weights_look_like_shares(self) -> bool:
        """Whether the weights are too small to be counts of cases."""
        total = float(self.class_sizes.sum())
        return total < self.rows and total <= max(1.01, self.rows / 10)


def take_survey(
    universe: Universe, *, most_classes: int = MAX_CLASSES, skip: Iterable[str] = ()
) -> Survey:
    """Survey a universe. The values of the conditions in `skip` are not needed."""
    if objects := [name for name, (_, dtype) in universe.conditions.items() if dtype == pl.Object]:
        raise ColumnError(
            f"{listing(objects)} holds Python objects, which cannot be compared. Cast or drop it."
        )
    universe, head = _with_head(universe)
    _limit_classes(head[CLASS].drop_nulls().n_unique(), most_classes, universe)
    attributes = {name: known_attribute(universe, name) for name in universe.conditions}
    unknown = {name for name, known in attributes.items() if known.values is None} - set(skip)
    integers, texts = [], []
    for at, (name, (_, dtype)) in enumerate(universe.conditions.items()):
        if name in unknown and dtype.is_integer():
            integers.append(name)
        elif name in unknown and is_text(dtype) and not _mostly_distinct(head[str(at)]):
            texts.append(name)

    job = partial(_survey_piece, most=most_classes, integers=integers, texts=texts)
    with universe.runtime.step("Finding the classes and values"):
        pieces = run_pass(universe, job)
    value, dtype = pl.col(CLASS), universe.decision[1]
    classes = pl.concat(piece.classes for piece in pieces).group_by(CLASS).agg(pl.all().sum())
    _limit_classes(classes.height, most_classes, universe)
    classes = classes.sort(sort_keys(value, dtype))
    if universe.weight is not None:
        _check_weights(classes)
    for name in integers:
        attributes[name] = _run(name, pl.concat(piece.values[name] for piece in pieces))
    for name in texts:
        if all(name in piece.values for piece in pieces):
            found = _vocabulary(name, [piece.values[name] for piece in pieces])
            attributes[name] = found if found.size < MOST_TEXTS else Attribute(name)

    piece_rows = [int(piece.classes["rows"].sum()) for piece in pieces]
    if piece_rows == [piece.source_rows for piece in pieces]:
        universe = replace(universe, belongs=None)
    names = universe.decision_names
    attributes = {name: universe.stamped(each) for name, each in attributes.items()}
    decision = Decision(
        names,
        dtype,
        universe.stamped(Attribute(names[0], classes[CLASS])),
        universe.computed_decision,
    )
    return Survey(universe, decision, classes[COUNT], piece_rows, attributes)


def known_attribute(universe: Universe, name: str) -> Attribute:
    """A condition with the values that its dtype alone lists, or else raw."""
    dtype = universe.conditions[name][1]
    if name in universe.bins:
        return universe.bins[name]
    if isinstance(dtype, pl.Enum):
        return Attribute(name, dtype.categories.cast(dtype))
    if dtype in (pl.Boolean, pl.Null):
        return Attribute(name, pl.Series([False, True] if dtype == pl.Boolean else [], dtype=dtype))
    return Attribute(name)


def list_values(
    universe: Universe, names: Sequence[str], most: int | None = MAX_VALUES
) -> dict[str, Attribute]:
    """Conditions with every value that occurs, however costly they are to list."""
    if not names:
        return {}
    pieces = run_pass(universe, partial(_distinct_values, names=names, most=most))
    columns = zip(names, zip(*pieces, strict=True), strict=True)
    attributes = {name: universe.stamped(_vocabulary(name, found)) for name, found in columns}
    if most and (crowded := [name for name in names if attributes[name].size > most]):
        raise LimitError(
            f"Column {listing(crowded)} has more than {most:,} distinct values, which is the "
            "limit for a model. Bin it, or leave it out of by."
        )
    return attributes


@dataclass(frozen=True, eq=False)
class _PieceSurvey:
    source_rows: int
    classes: pl.DataFrame
    values: dict[str, pl.Series]
    """The least and greatest of each integer, and the values of each text that has few enough."""


def _with_head(universe: Universe) -> tuple[Universe, pl.DataFrame]:
    """The first rows. When they are all the rows, later passes read them and not the source."""
    names = [str(at) for at in range(len(universe.conditions))]
    extras = {CLASS: universe.decision[0], COUNT: universe.weight, "belongs": universe.belongs}
    held = {name: expr for name, expr in extras.items() if expr is not None}
    held |= {at: expr for at, (expr, _) in zip(names, universe.conditions.values(), strict=True)}
    with universe.reading():
        head = universe.frame.select(**held).head(_HEAD_ROWS).collect()
    if head.height < _HEAD_ROWS:
        universe = replace(
            universe,
            frame=head.lazy(),
            conditions={
                name: (pl.col(at), dtype)
                for at, (name, (_, dtype)) in zip(names, universe.conditions.items(), strict=True)
            },
            decision=(pl.col(CLASS), universe.decision[1]),
            weight=pl.col(COUNT) if COUNT in held else None,
            belongs=pl.col("belongs") if "belongs" in held else None,
            cluster=None,
        )
    return universe, head


def _mostly_distinct(head: pl.Series) -> bool:
    """Whether a column's values look so many that listing them would cost what the data does."""
    return len(head) == _HEAD_ROWS and head.n_unique() > 0.75 * _HEAD_ROWS


def _survey_piece(
    universe: Universe, most: int, integers: list[str], texts: list[str]
) -> _PieceSurvey:
    if {part.format for part in universe.source.parts} == {"parquet"}:
        _limit_rows(universe)
    checks = [pl.len().cast(pl.Int64).alias("rows"), universe.total()]
    if universe.weight is not None:
        weight = pl.col(COUNT)
        checks.append(is_bad_weight(weight).sum().cast(pl.Int64).alias("bad"))
        checks.append(weight.cast(pl.Float64).sum().alias("roughly"))
    classes = universe.select(universe.decision[0].alias(CLASS)).group_by(CLASS).agg(checks)
    counted = classes.head(most + 1).collect()
    _limit_classes(counted.height, most, universe)
    numbers = [universe.conditions[name][0] for name in integers]
    (rows, *ends), vocabularies = collect_with_vocabularies(
        universe.frame,
        [pl.len(), *(end for values in numbers for end in (values.min(), values.max()))],
        {name: universe.conditions[name][0] for name in texts},
    )
    found = {name: values for name, values in vocabularies.items() if values is not None}
    for at, name in enumerate(integers):
        found[name] = pl.concat(ends[2 * at : 2 * at + 2]).rename("")
    return _PieceSurvey(rows.item(), counted, found)


def _limit_rows(universe: Universe) -> None:
    """Parquet's footers give the number of rows, so too many are refused before any is read."""
    try:
        universe.frame.select(pl.len()).collect()
    except pl.exceptions.ComputeError as error:
        files = universe.source.pieces(needs=universe.needs)
        if sum(file.frame().select(pl.len()).collect().item() for file in files) < _MOST_ROWS:
            raise
        raise LimitError(
            f"There are more than {_MOST_ROWS:,} rows, which is the limit for one Polars query. "
            "Count them on a cluster with client=, count them in parts and add the tables, or "
            "install polars[rt64]."
        ) from error


def _distinct_values(universe: Universe, names: Sequence[str], most: int | None) -> list[pl.Series]:
    columns = (nan_as_null(*universe.conditions[name]).alias("value") for name in names)
    plans = [universe.select(values).select("value").drop_nulls().unique() for values in columns]
    return [plan.slice(0, most and most + 1).collect().to_series() for plan in plans]


def _run(name: str, ends: pl.Series) -> Attribute:
    known = [end for end in ends.to_list() if end is not None]
    if not known:
        return Attribute(name, ends.clear())
    low, high = min(known), max(known)
    if high - low >= _WIDEST_RUN:
        return Attribute(name)
    return Attribute(name, pl.Series(list(range(low, high + 1)), dtype=ends.dtype))


def _vocabulary(name: str, found: Sequence[pl.Series]) -> Attribute:
    values = pl.concat(part.cast(pl.String) if is_text(part.dtype) else part for part in found)
    return Attribute.listed(name, values.drop_nulls().unique().sort())


def _check_weights(classes: pl.DataFrame) -> None:
    if bad := classes["bad"].sum():
        raise DataError(
            f"The weight is negative, null or infinite in {bad:,} of the rows. Weights must be "
            "finite and at least 0. Fix or filter those rows."
        )
    if classes["roughly"].sum() >= (2**63 if classes[COUNT].dtype.is_integer() else 1e150):
        raise LimitError("The weights add up to more than 64 bits can count. Scale them down.")


def _limit_classes(found: int, most: int, universe: Universe) -> None:
    if found > most:
        raise LimitError(
            f"The decision {listing(universe.decision_names)} has more than {most:,} classes, "
            "which is the limit. If it is a measurement, compare it with a threshold or bin it "
            'first, as in decision=pl.col("delay") > 15.'
        )
