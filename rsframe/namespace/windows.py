"""The windows that the `.rough` expressions pass to the measures.

Polars streams a window only if it is one plain reduction of numbers. A sum of Booleans, or a
formula inside the window, takes four times as long. So each window here is one such reduction, and
the formulas come after. An eager query runs a window again at each mention, so mentions are few.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from operator import truediv

import polars as pl

from rsframe.columns import Typed, column, fields, named
from rsframe.dtypes import is_missing, nan_as_null
from rsframe.engine.expressions import is_one_value, is_row_wise, with_dtypes
from rsframe.engine.rewriting import with_columns_replaced
from rsframe.engine.trees import tests_for_nan
from rsframe.errors import OptionError
from rsframe.measures.rules import RuleCounts, divisor
from rsframe.measures.weights import as_weight, guarded_total, guarded_weight

type By = str | pl.Expr | Iterable[str | pl.Expr]
type Weight = str | pl.Expr | None

_ALWAYS = "rsframe.always"


@dataclass(frozen=True, eq=False)
class Windows:
    """The sums over each row's granule and class, for a set or decision of known dtype."""

    value: pl.Expr
    dtype: pl.DataType
    keys: list[pl.Expr]
    weight: pl.Expr | None
    name: str
    conditions: list[tuple[str, pl.DataType]]
    """The name and dtype of each key."""

    @property
    def belongs(self) -> pl.Expr:
        """Whether the row is in the universe."""
        known = ~is_missing(self.value, self.dtype)
        return known if self.weight is None else known & (self.weight > 0)

    @property
    def weights(self) -> pl.Expr:
        """What each row counts for: nothing, if it is outside the universe."""
        return self.belongs.cast(pl.Int64) if self.weight is None else self.weight * self.belongs

    def within(self, value: pl.Expr) -> pl.Expr:
        """A value for the rows of the universe, and null for the others."""
        return pl.when(self.belongs).then(value)

    def per_granule(self, aggregate: pl.Expr) -> pl.Expr:
        """An aggregate of each row's granule."""
        return aggregate.over(self.keys) if self.keys else aggregate

    def in_class(self, *finer: pl.Expr) -> pl.Expr:
        """The weight of the rows that share the row's decision, and its values of `finer`."""
        if self.weight is None:
            return pl.len().over(*finer, self.value).cast(pl.Int64)
        return self.weight.sum().over(*finer, self.value)

    @property
    def rule(self) -> RuleCounts:
        """The counts of each row's own rule. Every measure is null outside the universe."""
        size = self.weights.sum()
        wholes = self.per_granule(size), self.in_class(), size
        matched, class_size, total = (self.within(divisor(each, self.weights)) for each in wholes)
        return RuleCounts(self.in_class(*self.keys), matched, class_size, total, truediv)

    @property
    def membership(self) -> pl.Expr:
        """The share of each row's granule that lies in the set."""
        if self.weight is None:
            return self.within(self.per_granule(self.value.cast(pl.Float64).mean()))
        return replace(
            self.rule, support=self.per_granule((self.weight * self.value).sum())
        ).certainty

    def unweighted(self) -> Windows:
        """The same universe, with every row counting once."""
        if self.weight is None:
            return self
        return replace(self, value=self.within(self.value), weight=None)


def over_rows(
    value: pl.Expr, by: By, weight: Weight, build: Callable[[Windows], pl.Expr]
) -> pl.Expr:
    """The expression that `build` makes, under the name of `value`."""
    given = [by] if isinstance(by, str | pl.Expr) or not isinstance(by, Iterable) else by
    conditions = [_as_expr(condition) for condition in given]
    is_many = [condition.meta.has_multiple_outputs() for condition in conditions]
    # In a struct, a selector is one set of keys. On its own it would repeat the whole expression.
    # The last field keeps the struct alive when the selector picks nothing.
    keys = [
        pl.struct(condition, pl.lit(0).alias(_ALWAYS)) if many else condition
        for condition, many in zip(conditions, is_many, strict=True)
    ]

    def resolved(typed: list[Typed], schema: pl.Schema) -> pl.Expr:
        subject, dtype = typed[0]
        # As in a table, a selector never picks what the decision or the weight is made of.
        made_of = [subject, *(expr for expr, _ in typed[len(keys) + 1 :])]
        unwanted = {_ALWAYS, *(name for expr in made_of for name in expr.meta.root_names())}
        parts: list[tuple[str, Typed]] = []
        for (key, found), many in zip(typed[1:], is_many, strict=False):
            if many and isinstance(found, pl.Struct):
                picked = zip(found.fields, fields(key, found), strict=True)
                parts += [
                    (field.name, part) for field, part in picked if field.name not in unwanted
                ]
            else:
                parts.append((key.meta.output_name(), (key, found)))
        counts = None
        if weight is not None:
            # Only rows with a decision need a sound weight. This also repeats a constant one.
            known = ~is_missing(subject, dtype)
            counts = guarded_weight(pl.when(known).then(as_weight(*typed[-1])).otherwise(0))
        values = [nan_as_null(*part) for _, part in parts]
        dtypes = [(name, found) for name, (_, found) in parts]
        rows = Windows(subject, dtype, values, counts, subject.meta.output_name(), dtypes)
        result = _evaluated(rows, build, schema)
        if counts is not None and typed[-1][1].is_integer():
            result = pl.when(guarded_total(pl.lit(0), counts.cast(pl.Float64)) == 0).then(result)
        return result.alias(rows.name)

    return with_nan_as_null(
        [value, *keys, *([] if weight is None else [_as_expr(weight)])], resolved
    )


def _evaluated(rows: Windows, build: Callable[[Windows], pl.Expr], schema: pl.Schema) -> pl.Expr:
    """What `build` makes, with a set such as `x > x.mean()` worked out before any window.

    Inside a window, that mean would be the granule's own.
    """
    direct = build(rows)
    if is_row_wise(rows.weights, schema):
        return direct
    keys = {f"key{at}": key for at, key in enumerate(rows.keys)}
    weight = {} if rows.weight is None else {"weight": rows.weight}

    def formula(value: pl.Expr, weight: pl.Expr | None = None, **keys: pl.Expr) -> pl.Expr:
        return build(replace(rows, value=value, keys=list(keys.values()), weight=weight))

    result = once_with_windows(formula, value=rows.value, **weight, **keys)
    return result.first() if is_one_value(direct, schema) else result


def with_nan_as_null(
    exprs: list[pl.Expr], build: Callable[[list[Typed], pl.Schema], pl.Expr]
) -> pl.Expr:
    """`with_dtypes`, for expressions that then see null wherever a column holds NaN.

    To Polars NaN is a number above all others, and so passes `x > 15`. As in a table, an
    expression that tests for NaN itself is left alone. `build` also gets the columns' schema.
    """

    def resolved(typed: list[Typed]) -> pl.Expr:
        names = list(dict.fromkeys(name for expr, _ in typed for name in expr.meta.root_names()))

        def rewritten(inputs: list[Typed]) -> pl.Expr:
            floats = [(each[0], nan_as_null(*each)) for each in inputs if each[1].is_float()]

            def nulled(expr: pl.Expr) -> pl.Expr:
                is_blind = floats and not expr.meta.is_column() and not tests_for_nan(expr)
                return with_columns_replaced(expr, floats) if is_blind else expr

            schema = pl.Schema(zip(names, (dtype for _, dtype in inputs), strict=True))
            return build([(nulled(expr), dtype) for expr, dtype in typed], schema)

        return with_dtypes(list(map(column, names)), rewritten) if names else rewritten([])

    return with_dtypes(exprs, resolved)


def once(formula: Callable[..., pl.Expr], **windows: pl.Expr) -> pl.Expr:
    """Apply a long formula to windows that run only once, at the price of not streaming."""
    result = formula(**{name: pl.field(name) for name in windows}).alias("result")
    return pl.struct(named(windows)).struct.with_fields(result).struct.field("result")


def once_with_windows(formula: Callable[..., pl.Expr], **windows: pl.Expr) -> pl.Expr:
    """`once`, for a formula with windows of its own, which would otherwise nest the given ones."""
    result = formula(**{name: pl.element().struct.field(name) for name in windows})
    return pl.struct(named(windows)).implode().list.eval(result).explode()


def _as_expr(given: object) -> pl.Expr:
    if not isinstance(given, str | pl.Expr):
        raise OptionError(f"Columns are given as names, selectors or expressions, not {given!r}.")
    return column(given) if isinstance(given, str) else given
