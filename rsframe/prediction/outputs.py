"""The `outputs` and `prefix` options: which of a predictor's columns to give, and their names."""

from collections.abc import Collection, Iterable, Mapping

from rsframe.errors import ColumnError, OptionError, listing

type Outputs = str | Iterable[str] | None

_NEEDED_OPTIONS = {"calibrated": "thresholds", "verdict": "thresholds", "reason_": "explain"}


def chosen_outputs[Column](
    offered: Mapping[str, Column], outputs: Outputs = None, prefix: str | None = ""
) -> dict[str, Column]:
    """The columns that `outputs` names, with or without the prefix, under their full names.

    >>> chosen_outputs({"prediction": 1, "p_a": 2, "p_b": 3}, ["p_b", "my_prediction"], "my_")
    {'my_p_b': 3, 'my_prediction': 1}
    """
    if not isinstance(prefix := prefix or "", str):
        raise OptionError(f"prefix must be text, not {prefix!r}.")
    columns = {prefix + name: column for name, column in offered.items()}
    if outputs is None:
        return columns
    is_one = isinstance(outputs, str) or not isinstance(outputs, Iterable)
    chosen = {}
    for name in [outputs] if is_one else outputs:
        if not isinstance(name, str) or not (name in columns or name in offered):
            raise OptionError(
                f"There is no output {name!r}. The choices are {listing(columns, most=30)}."
                + _advice(str(name).removeprefix(prefix))
            )
        full_name = name if name in columns else prefix + name
        chosen[full_name] = columns[full_name]
    if not chosen:
        raise OptionError(f"outputs must name at least one of {listing(columns, most=30)}.")
    return chosen


def refuse_clashes(outputs: Iterable[str], kept: Collection[str]) -> None:
    """Refuse an output that has the name of a column that is carried over."""
    if clash := [name for name in outputs if name in kept]:
        raise ColumnError(
            f"The input has a column {listing(clash)} already, which could pass for the new one. "
            'Give the new columns a prefix, as in prefix="new_" (--prefix), or drop it.'
        )


def _advice(name: str) -> str:
    option = _NEEDED_OPTIONS.get(name.rstrip("0123456789"))
    advice = f" A model adds {name!r} with the option {option}."
    return advice if option else " Columns of the input go in keep."
