"""The `.rough` namespace, which importing this registers with Polars."""

from typing import Any, overload

import polars as pl

from rsframe.errors import OptionError
from rsframe.namespace.expressions import RoughExpr
from rsframe.namespace.frames import RoughFrame

pl.api.register_expr_namespace("rough")(RoughExpr)
pl.api.register_dataframe_namespace("rough")(RoughFrame)
pl.api.register_lazyframe_namespace("rough")(RoughFrame)


@overload
def rough(subject: pl.Expr) -> RoughExpr: ...
@overload
def rough(subject: pl.DataFrame) -> RoughFrame[pl.DataFrame]: ...
@overload
def rough(subject: pl.LazyFrame) -> RoughFrame[pl.LazyFrame]: ...
def rough(subject: Any) -> Any:
    """`subject.rough`, in a form that type checkers can see."""
    if isinstance(subject, pl.Expr):
        return RoughExpr(subject)
    if isinstance(subject, pl.DataFrame | pl.LazyFrame):
        return RoughFrame[Any](subject)
    raise OptionError(f"rough takes a Polars expression or frame, not a {type(subject).__name__}.")
