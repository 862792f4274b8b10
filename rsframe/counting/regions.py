"""The sizes of every class's lower and upper approximation, from rows of keys and classes."""

from collections.abc import Sequence

import polars as pl

from rsframe.counting.counts import Counts
from rsframe.counting.universe import CLASS, COUNT
from rsframe.encoding.cells import gathered
from rsframe.encoding.packing import unsigned
from rsframe.measures.rules import RuleCounts
from rsframe.measures.thresholds import Thresholds

_MASK_BITS = 64
# Past this many classes, a granule's set of classes is wider than its rows are.
_MOST_MASKED_CLASSES = 1_024
_MASKS = pl.col(r"^mask\d+$")
_IS_ONE_CLASS = pl.sum_horizontal(_MASKS.bitwise_count_ones()) == 1


def over(total: pl.Expr, keys: Sequence[str]) -> pl.Expr:
    """An aggregate of each row's group. With no keys, all rows are one group."""
    return total.over(keys) if keys else total


def with_sizes(counts: Counts, **of_granule: pl.Expr) -> pl.LazyFrame:
    """The counts, each beside the sizes of its granule, its class and the universe.

    `of_granule` adds further aggregates of the granule.
    """
    support = pl.col(COUNT)
    class_size, total = support.sum().over(CLASS), support.sum()
    if counts.on_disk:
        # Windows this wide would hold every row, so these sums get a pass of their own.
        sizes = counts.run(class_sizes(counts).sort(CLASS))["size"]
        class_size, total = gathered(sizes, pl.col(CLASS)), pl.lit(sizes.sum(), sizes.dtype)
    aggregates = {"matched": support.sum(), **of_granule}
    windows = {name: over(each, counts.keys) for name, each in aggregates.items()}
    sized = counts.by_parts(lambda rows: rows.with_columns(**windows))
    return sized.with_columns(class_size=class_size, total=total)


RULE = RuleCounts(pl.col(COUNT), pl.col("matched"), pl.col("class_size"), pl.col("total"))
"""The columns of `with_sizes`."""


def class_sizes(counts: Counts) -> pl.LazyFrame:
    """CLASS and `size`."""
    return counts.frame.group_by(CLASS).agg(size=pl.col(COUNT).sum())


def region_sizes(counts: Counts, thresholds: Thresholds) -> pl.LazyFrame:
    """CLASS, `lower` and `upper`."""
    if thresholds.exact and is_maskable(counts):
        sets = class_sets(counts.frame, counts.keys, len(counts.decision.classes))
        return regions_of_sets(sets, len(counts.decision.classes))
    size = RULE.matched
    return (
        regions(counts, thresholds)
        .group_by(CLASS)
        .agg(lower=(size * pl.col("positive")).sum(), upper=(size * pl.col("possible")).sum())
    )


def regions(counts: Counts, thresholds: Thresholds) -> pl.LazyFrame:
    """`with_sizes`, and whether the granule is `positive` or at least `possible` for the class."""
    amounts = RULE.support, RULE.matched, RULE.class_size, RULE.total
    pure = pl.col("classes") == 1
    return with_sizes(counts, classes=pl.len()).with_columns(
        positive=thresholds.positive(*amounts, pure), possible=~thresholds.negative(*amounts)
    )


def determined(counts: Counts, thresholds: Thresholds) -> pl.LazyFrame:
    """Groups of rows, with their COUNT and whether they are `positive` for some class."""
    if thresholds.exact and is_maskable(counts):
        sets = class_sets(counts.frame, counts.keys, len(counts.decision.classes))
        return sets.select(COUNT, positive=_IS_ONE_CLASS)
    granules = regions(counts, thresholds).group_by(counts.keys)
    return granules.agg(pl.col(COUNT).sum(), pl.col("positive").any())


def is_maskable(counts: Counts) -> bool:
    """Whether `class_sets` can serve."""
    classes = counts.decision.attribute.values
    return classes is not None and 0 < len(classes) <= _MOST_MASKED_CLASSES


def class_sets(rows: pl.LazyFrame, keys: Sequence[str], n_classes: int) -> pl.LazyFrame:
    """The rows in granules that hold exactly each set of classes, with the set as bit masks.

    Pawlak's regions cannot tell such granules apart, so this small frame stands for the whole
    table. `rows` need not be grouped, and without a COUNT each counts once.
    """
    return sets_of(masked(rows, n_classes), keys)


def masked(rows: pl.LazyFrame, n_classes: int) -> pl.LazyFrame:
    """The rows with their class as a set of one, in bit masks."""
    masks = {}
    for word, first in enumerate(range(0, n_classes, _MASK_BITS)):
        bits = [1 << (c - first) if 0 <= c - first < _MASK_BITS else 0 for c in range(n_classes)]
        masks[f"mask{word}"] = pl.lit(pl.Series(bits, dtype=unsigned(max(bits)))).gather(
            pl.col(CLASS)
        )
    return rows.with_columns(**masks)


def granule_sets(rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
    """Each granule's size and set of classes, from `masked` rows or from partial results."""
    size = pl.col(COUNT).sum() if COUNT in rows.collect_schema() else pl.len().cast(pl.Int64)
    return rows.group_by(keys).agg(size.alias(COUNT), _MASKS.bitwise_or())


def sets_of(rows: pl.LazyFrame, keys: Sequence[str]) -> pl.LazyFrame:
    """`class_sets`, from what `granule_sets` takes."""
    return granule_sets(rows, keys).group_by(_MASKS).agg(pl.col(COUNT).sum())


def regions_of_sets(sets: pl.LazyFrame, n_classes: int) -> pl.LazyFrame:
    """CLASS, `lower` and `upper`, from `class_sets`."""
    size = pl.col(COUNT)
    sums = []
    for label in range(n_classes):
        word, bit = divmod(label, _MASK_BITS)
        held = size * ((pl.col(f"mask{word}") & (1 << bit)) > 0)
        sums.append(pl.struct(lower=(held * pl.col("pure")).sum(), upper=held.sum()))
    return (
        sets.with_columns(pure=_IS_ONE_CLASS)
        .select(regions=pl.concat_list(sums))
        .explode("regions")
        .unnest("regions")
        .with_columns(pl.row_index(CLASS).cast(unsigned(n_classes + 1)))
    )
