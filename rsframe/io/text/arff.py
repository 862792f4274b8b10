"""Open Weka's ARFF: read the header, and hand the rows to the CSV reader with their types."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from rsframe.errors import ReadError, listing
from rsframe.io.text.delimited import Line, numbered_lines
from rsframe.io.text.files import Copy, TextFile
from rsframe.io.text.header import Header, require_distinct
from rsframe.io.text.java_dates import date_dtype, read_java_dates
from rsframe.io.text.kinds import tidy_cells
from rsframe.io.text.options import TextOptions, as_list, spell

_BATCH_CELLS = 1_000_000
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
# Weka parts values at commas and spaces alike. Other writers leave spaces inside bare values.
_WEKA_VALUE = rf"%.*|{_QUOTED}|[^,\s]+"
_SPACED_VALUE = rf"{_WEKA_VALUE}(?: +[^,\s%][^,\s]*)*"
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s*({_QUOTED}|[^\s{{]+)\s*(.*)")
_LABELS = re.compile(rf"""\{{((?:(?<![^{{,\s])(?:{_QUOTED})|[^}}])*+)\}}""")
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r"} | {f"\\{each}": each for each in "\\'\"%"}
# Numbers are whole until a value says otherwise, as in any text file.
_TYPES = {"numeric": pl.Int64(), "integer": pl.Int64(), "real": pl.Float64(), "string": pl.String()}


@dataclass(frozen=True)
class _Declaration:
    name: str
    dtype: pl.DataType
    date_pattern: str | None = None


def open_arff(path: Path, options: TextOptions) -> TextFile:
    """The data rows as a copy in CSV, each after its line number, with the declared dtypes."""
    copy = Copy()
    with numbered_lines(path, options) as numbered, copy.writing() as content:
        stripped = ((number, line.strip()) for number, line in numbered)
        lines = (each for each in stripped if each[1] and not each[1].startswith("%"))
        columns = _declarations(path, lines)
        while batch := list(islice(lines, _BATCH_CELLS // len(columns) + 1)):
            rows = pl.DataFrame(batch, {"line": pl.Int64, "text": pl.String}, orient="row")
            cells = _cells(path, rows, len(columns))
            _checked(path, cells, columns, options).write_csv(content, include_header=False)
    names = {at: each.name for at, each in enumerate(columns, start=1)}
    declared = {at: each.dtype for at, each in enumerate(columns, start=1)}
    return TextFile(path, Header(names, 0, len(names) + 1, range(1), declared), ",", copy)


def _declarations(path: Path, lines: Iterator[Line]) -> list[_Declaration]:
    """The attributes, from the lines up to @data."""
    found: list[tuple[str, str]] = []
    for number, line in lines:
        if line.lower().startswith("@data") and found:
            break
        if attribute := _ATTRIBUTE.match(line):
            name, kind = attribute.groups()
            # A long list of labels may run over several lines.
            while kind.startswith("{") and not _LABELS.match(kind):
                if (more := next(lines, (0, "@"))[1]).startswith("@"):
                    raise ReadError(f"{path} never closes the list of labels in line {number}.")
                kind += f" {more}"
            found.append((name, kind))
        elif not line.startswith("@"):
            raise ReadError(
                f"{path} is not ARFF: line {number} comes before any @attribute and @data, and "
                "is no declaration. If the file is CSV, give it that suffix."
            )
    else:
        raise ReadError(f"{path} is not ARFF: it has no @attribute lines followed by @data.")

    lists = [match[1] if (match := _LABELS.match(kind)) else "" for _, kind in found]
    texts = pl.DataFrame({"name": [name for name, _ in found], "text": lists})
    has_commas = pl.col("text").str.contains(",")
    labels = pl.when(has_commas).then(_split(_SPACED_VALUE)).otherwise(_split(_WEKA_VALUE))
    texts = texts.select(_unquoted(pl.col("name")), labels.list.eval(_unquoted(pl.element())))
    require_distinct(path, texts["name"], "Rename them.")
    pairs = zip(texts.rows(), found, strict=True)
    return [_declaration(path, name, kind, values) for (name, values), (_, kind) in pairs]


def _declaration(path: Path, name: str, kind: str, labels: list[str]) -> _Declaration:
    word = re.split(r"\W", kind.lower())[0]
    if kind.startswith("{"):
        return _Declaration(name, pl.Enum(list(dict.fromkeys(filter(None, labels)))))
    if word in _TYPES:
        return _Declaration(name, _TYPES[word])
    if word == "date":
        given = re.match(rf"{_QUOTED}|[^%{{]*", kind[len(word) :].strip())
        pattern = pl.select(_unquoted(pl.lit(given[0] if given else ""))).item()
        pattern = pattern or "yyyy-MM-dd'T'HH:mm:ss"
        return _Declaration(name, date_dtype(pattern), pattern)
    if word == "relational":
        raise ReadError(
            f"{path} is relational ARFF: {name!r} holds a table in each row, and rsframe reads "
            "flat tables. Flatten it first, as Weka's MultiInstanceToPropositional filter does."
        )
    raise ReadError(
        f"{path} gives {name!r} the type {kind!r}. ARFF has numeric, integer, real, string, date "
        "and a list of labels in braces. A name with a space needs quotes."
    )


def _split(value: str) -> pl.Expr:
    """The values in each `text`, as written, without a comment after them."""
    return pl.col("text").str.extract_all(value).list.filter(~pl.element().str.starts_with("%"))


def _unquoted(values: pl.Expr) -> pl.Expr:
    bare = values.str.slice(1).str.head(-1).str.replace_many(_ESCAPES)
    return tidy_cells(pl.when(values.str.contains(f"^({_QUOTED})$")).then(bare).otherwise(values))


def _cells(path: Path, rows: pl.DataFrame, width: int) -> pl.DataFrame:
    """Each row's `line`, and its values by position, where a bare ? is null."""
    text, values = pl.col("text"), pl.col("values")
    for line, _ in rows.filter(text.str.starts_with("{")).head(1).rows():
        raise ReadError(
            f"{path} is sparse ARFF, as line {line} shows, and rsframe reads only full rows. "
            "Convert it first, as Weka's SparseToNonSparse filter does."
        )
    rows = rows.with_columns(text.str.replace(r"[,\s]+\{\s*1(\.0*)?\s*\}$", ""))
    for line, _ in rows.filter(text.str.contains(r"[,\s]\{[-+\d.eE\s]+\}$")).head(1).rows():
        raise ReadError(
            f"{path} gives the row in line {line} a weight in braces. Make the weights a numeric "
            "attribute of their own, and pass that as weight= (--weight)."
        )
    rows = rows.with_columns(values=_split(_SPACED_VALUE))
    rows = rows.with_columns(
        pl.when(values.list.len() == width).then(values).otherwise(_split(_WEKA_VALUE))
    )
    for line, _, found in rows.filter(values.list.len() != width).head(1).rows():
        raise ReadError(
            f"{path} has {len(found)} values in line {line}, and {width} attributes. Write ? for "
            "a missing value, and put quotes around one that holds a comma."
        )
    cells = values.list.eval(pl.when(pl.element() != "?").then(_unquoted(pl.element())))
    names = [str(at) for at in range(width)]
    return rows.select("line", cells.list.to_struct(fields=names)).unnest("values")


def _checked(
    path: Path, cells: pl.DataFrame, columns: Sequence[_Declaration], options: TextOptions
) -> pl.DataFrame:
    """The cells with dates in ISO form. Refuse a label or a date that is not as declared."""
    absent = ["", *as_list(options.get("null_values", ()))]
    typed = {}
    for at, each in enumerate(columns):
        if each.date_pattern:
            typed[str(at)] = read_java_dates(pl.col(str(at)), each.date_pattern)
        elif isinstance(each.dtype, pl.Enum):
            typed[str(at)] = pl.col(str(at)).cast(each.dtype, strict=False)
    read = cells.with_columns(**typed)
    for name in (name for name in typed if read[name].null_count() > cells[name].null_count()):
        strays = cells.filter(read[name].is_null() & ~cells[name].is_in(absent))
        for line, value in strays.select("line", name).head(1).rows():
            each = columns[int(name)]
            wanted = each.date_pattern or f"{{{listing(read[name].dtype.categories)}}}"  # type: ignore[attr-defined]
            raise ReadError(
                f"{path} has {value!r} in line {line}, but declares {each.name!r} as {wanted}. "
                f"Mend one of them, or pass {spell('null_values', value)} if it means missing."
            )
    return read
