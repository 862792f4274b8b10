"""Attributes as plain JSON, for saved files. Every value survives the trip exactly."""

from dataclasses import replace
from typing import Any

import polars as pl

from rsframe.encoding.attribute import Attribute
from rsframe.encoding.decision import Decision
from rsframe.errors import DataError

type Json = dict[str, Any]

_PARAMETERS = {
    "Datetime": ("time_unit", "time_zone"),
    "Duration": ("time_unit",),
    "Decimal": ("precision", "scale"),
}
_DTYPES = {
    dtype.__name__: dtype
    for dtype in (
        *(pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.Float16, pl.Float32, pl.Float64),
        *(pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128, pl.Decimal, pl.Boolean, pl.Null),
        *(pl.String, pl.Categorical, pl.Enum, pl.Binary, pl.Struct),
        *(pl.Date, pl.Time, pl.Datetime, pl.Duration),
    )
}


def series_to_json(series: pl.Series) -> Json:
    """The dtype's name and parameters, and the values."""
    dtype, name = series.dtype, series.dtype.base_type().__name__
    if name not in _DTYPES:
        raise DataError(f"Values of dtype {dtype} cannot be saved. Cast the column to text.")
    plain = {"dtype": name} | {key: getattr(dtype, key) for key in _PARAMETERS.get(name, ())}
    if isinstance(dtype, pl.Struct):
        return plain | {"fields": {f.name: series_to_json(f) for f in series.struct.unnest()}}
    if isinstance(dtype, pl.Enum):
        plain["categories"] = dtype.categories.to_list()
    if dtype.is_temporal() or dtype == pl.Enum:
        series = series.to_physical()
    elif dtype == pl.Binary:
        series = series.bin.encode("hex")
    elif dtype.is_numeric():
        # As text, because JSON has no infinity and many readers round large integers.
        series = series.cast(pl.String)
    return plain | {"values": series.to_list()}


def series_from_json(plain: Json) -> pl.Series:
    """The inverse of `series_to_json`."""
    name = plain["dtype"]
    if name == "Struct":
        parts = {key: series_from_json(field) for key, field in plain["fields"].items()}
        return pl.DataFrame(parts).to_struct()
    if name == "Enum":
        categories = pl.Series(plain["categories"], dtype=pl.Enum(plain["categories"]))
        return categories.gather(pl.Series(plain["values"], dtype=pl.UInt32))
    if name == "Binary":
        return pl.Series(plain["values"], dtype=pl.String).str.decode("hex")
    dtype = _DTYPES[name](*(plain[key] for key in _PARAMETERS.get(name, ())))
    return pl.Series(plain["values"]).cast(dtype)


def attribute_to_json(attribute: Attribute) -> Json:
    """The name, with the cuts of a binned attribute or the values of a listed one."""
    plain: Json = {"name": attribute.name}
    if attribute.cuts is not None:
        plain["cuts"] = series_to_json(attribute.cuts)
    elif attribute.values is not None:
        plain["values"] = series_to_json(attribute.values)
    return plain | _provenance(attribute)


def attribute_from_json(plain: Json) -> Attribute:
    """The inverse of `attribute_to_json`."""
    name = plain["name"]
    if "cuts" in plain:
        attribute = Attribute.binned(name, series_from_json(plain["cuts"]))
    else:
        values = series_from_json(plain["values"]) if "values" in plain else None
        attribute = Attribute(name, values)
    return replace(attribute, from_text=plain.get("from_text", False))


def decision_to_json(decision: Decision) -> Json:
    """The names of the decision columns, and the classes."""
    return {
        "names": list(decision.names),
        "classes": series_to_json(decision.classes),
        "computed": decision.computed,
    } | _provenance(decision.attribute)


def decision_from_json(plain: Json) -> Decision:
    """The inverse of `decision_to_json`."""
    classes = series_from_json(plain["classes"])
    return Decision(
        tuple(plain["names"]),
        classes.dtype,
        Attribute(plain["names"][0], classes, from_text=plain.get("from_text", False)),
        plain["computed"],
    )


def _provenance(attribute: Attribute) -> Json:
    return {"from_text": True} if attribute.from_text else {}
