"""How each database spells the few things that a scoring query needs.

Each template takes its parts through `str.format`. An empty one means that the database has no
such thing. Quoting and the names of types are left to sqlglot.
"""

from dataclasses import dataclass, replace

from rsframe.options import require_choice


@dataclass(frozen=True)
class Dialect:
    """One database's spellings and limits."""

    name: str
    exact_text: str
    """A column as text that equals only the same characters, whatever its collation."""
    binary: str
    """Bytes, from their hexadecimal digits."""
    is_nan: str = ""
    is_float32: str = ""
    infinity: str = "CAST('{}Infinity' AS DOUBLE)"
    """Takes the sign."""
    duration: str = ""
    """Takes microseconds."""
    has_time: bool = True
    nanoseconds: str = ""
    """What a type's name ends in if it holds nanoseconds."""
    character: str = ""
    """A control character from its number, where a quoted string has no escape for it."""
    trim: str = "TRIM({0}, {1})"
    normalize: str = ""
    """Text in Unicode's composed form."""
    greatest: str = "GREATEST"
    element: str = ""
    """From numbers that are joined by commas, the one at a position that counts from 0."""
    position: str = ""
    """The position of some text, counted from 0, among strings that are joined by commas."""
    integers: str = "CONCAT('[', {}, ']')"
    """A list, from text that holds integers joined by commas."""
    struct: str = ""
    exclude: str = ""
    """All columns but some. Without it, the steps of a query go in a lateral subquery."""
    fence: str = ""
    """Ends a subquery, so that the planner does not copy its expressions into each use."""
    folds_case: bool = True
    """Whether two quoted column names that differ only in case are the same name."""
    longest_name: int = 255
    most_columns: int = 10_000


_SPARK = Dialect(
    "spark",
    exact_text="CAST({} AS STRING) COLLATE UTF8_BINARY",
    binary="X'{}'",
    is_nan="ISNAN({})",
    is_float32="TYPEOF({}) = 'float'",
    has_time=False,
    trim="TRIM(BOTH {1} FROM {0})",
    element="ARRAY({0})[{1}]",
    exclude="* EXCEPT ({})",
)
_DIALECTS = (
    Dialect(
        "duckdb",
        exact_text='CAST({} AS VARCHAR) COLLATE "binary"',
        binary="UNHEX('{}')",
        is_nan="ISNAN({})",
        is_float32="TYPEOF({}) = 'FLOAT'",
        duration="TO_MICROSECONDS({})",
        nanoseconds="_NS",
        character="CHR({})",
        normalize="NFC_NORMALIZE({})",
        # One string is parsed and planned far faster than a list of as many literals.
        element="CAST('[{0}]' AS {type}[])[{1} + 1]",
        position="CAST(ENUM_CODE(TRY_CAST({0} AS ENUM({1}))) AS INTEGER)",
        integers="CAST('[' || {} || ']' AS UINTEGER[])",
        struct="STRUCT_PACK({})",
        exclude="* EXCLUDE ({})",
        longest_name=2**31,
        most_columns=2**31,
    ),
    Dialect(
        "sqlite",
        exact_text="CAST({} AS TEXT) COLLATE BINARY",
        binary="X'{}'",
        # SQLite stores NaN as null, but a column of numbers can hold text such as '' or 'NA'.
        is_nan="{0} <> CAST({0} AS NUMERIC)",
        infinity="{}9e999",
        character="CHAR({})",
        greatest="MAX",
        integers="'[' || {} || ']'",
        fence=" LIMIT -1 OFFSET 0",
        longest_name=2**31,
        most_columns=2_000,
    ),
    Dialect(
        "postgres",
        exact_text='CAST({} AS TEXT) COLLATE "C"',
        binary="DECODE('{}', 'hex')",
        is_nan="CAST({} AS DOUBLE PRECISION) = 'NaN'",
        is_float32="PG_TYPEOF({}) = CAST('real' AS REGTYPE)",
        infinity="CAST('{}Infinity' AS DOUBLE PRECISION)",
        duration="INTERVAL '{} microseconds'",
        character="CHR({})",
        trim="BTRIM({0}, {1})",
        normalize="NORMALIZE({}, NFC)",
        element="(CAST('{{{0}}}' AS {type}[]))[{1} + 1]",
        integers="CAST('{{' || {} || '}}' AS INTEGER[])",
        fence=" OFFSET 0",
        folds_case=False,
        longest_name=63,
        most_columns=1_664,
    ),
    Dialect(
        "bigquery",
        exact_text="COLLATE(CAST({} AS STRING), '')",
        binary="FROM_HEX('{}')",
        is_nan="IS_NAN({})",
        infinity="CAST('{}inf' AS FLOAT64)",
        normalize="NORMALIZE({}, NFC)",
        element="[{0}][OFFSET({1})]",
        exclude="* EXCEPT ({})",
        longest_name=300,
    ),
    replace(_SPARK, name="databricks"),
    Dialect(
        "mysql",
        exact_text="CAST({} AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_0900_bin",
        binary="X'{}'",
        infinity="",
        trim="REGEXP_REPLACE({0}, CONCAT('^[', {1}, ']+|[', {1}, ']+$'), '')",
        element="CAST(ELT({1} + 1, {0}) AS {type})",
        fence=" LIMIT 1",
        longest_name=64,
        most_columns=4_096,
    ),
    Dialect(
        "snowflake",
        exact_text="COLLATE(CAST({} AS VARCHAR), '')",
        binary="X'{}'",
        is_nan="CAST({} AS DOUBLE) = 'NaN'",
        infinity="CAST('{}inf' AS DOUBLE)",
        element="CAST(GET([{0}], {1}) AS {type})",
        exclude="* EXCLUDE ({})",
        folds_case=False,
    ),
    _SPARK,
)
DIALECTS = {dialect.name: dialect for dialect in _DIALECTS}


def dialect_named(name: str) -> Dialect:
    """The dialect of this name, in any case, or an error that lists the choices."""
    known = str(name).lower().replace("postgresql", "postgres")
    require_choice("dialect", known if known in DIALECTS else name, DIALECTS)
    return DIALECTS[known]
