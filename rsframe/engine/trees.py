"""What only an expression's serialised tree can tell. Polars does not promise to keep its form."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import polars as pl

_NAN_TESTS = [{"Boolean": name} for name in ("IsNan", "IsNotNan", "IsFinite", "IsInfinite")]
_PYTHON_NODES = {"AnonymousFunction", "PipeWithDtype"}


def tests_for_nan(expr: pl.Expr) -> bool:
    """Whether an expression itself asks if a value is NaN or finite, as `fill_nan` does too."""
    return any(node.get("function") in _NAN_TESTS for node in _nodes(_tree(expr)))


def digest(expr: pl.Expr) -> str | None:
    """A short text that is equal for equal formulas, or None for one that calls Python code.

    Aliases and the dtypes of numbers make no difference, so `x > 15` and `x > 15.0` are equal.
    """
    tree = _tree(expr)
    if tree is None or any(_PYTHON_NODES & node.keys() for node in _nodes(tree)):
        return None
    return hashlib.sha256(json.dumps(_essence(tree)).encode()).hexdigest()[:16]


def _tree(expr: pl.Expr) -> Any:
    try:
        return json.loads(expr.meta.serialize(format="json"))
    except pl.exceptions.PolarsError:  # it holds a function that does not pickle
        return None


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _essence(tree: Any) -> Any:
    match tree:
        case {"Alias": [named, _]}:
            return _essence(named)
        case {"Literal": {"Dyn": dict(typed)} | {"Scalar": dict(typed)}}:
            ((dtype, value),) = typed.items()
            if dtype == "List":
                # These are the bytes of an Arrow stream, which differ between equal lists.
                return pl.read_ipc_stream(bytes(value)).to_series().cast(pl.String).to_list()
            return int(value) if isinstance(value, float) and value.is_integer() else value
        case dict():
            return {key: _essence(branch) for key, branch in tree.items()}
        case list():
            return [_essence(branch) for branch in tree]
    return tree
