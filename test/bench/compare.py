"""Compares two folders of Parquet files. This text goes before DuckDB's script."""

from pathlib import Path

import duckdb

TOLERANCE = 1e-9


def kind(sql_type: str) -> str:
    """Engines choose different widths for the same result, so only the kind of a type must agree."""
    if sql_type.endswith("INT") or sql_type == "INTEGER":
        return "INTEGER"
    return sql_type.partition("(")[0]


def parts(folder: str) -> str:
    files = sorted(str(file) for file in Path(folder).glob("*.parquet"))
    return f"read_parquet({files}, hive_partitioning=false)"


def differ(got: str, want: str, type: str) -> str:
    close = f"isfinite({want}) and abs({got} - {want}) <= {TOLERANCE} * abs({want})" if type == "DOUBLE" else "false"
    return f"({got} is distinct from {want} and ({close}) is not true)"


def difference(database: duckdb.DuckDBPyConnection, got: str, want: str, ordered: bool) -> str:
    """Describes a difference, or returns "". Doubles may differ by rounding. An empty result proves nothing, and is refused."""
    got, want = parts(got), parts(want)
    got_columns, columns = ([(name, kind(type)) for name, type, *_ in database.sql(f"describe from {rows}").fetchall()] for rows in (got, want))
    if got_columns != columns:
        return f"the columns are {got_columns}, not {columns}"

    (got_count,) = database.sql(f"select count(*) from {got}").fetchone()
    count, *values = database.sql(f"select count(*), count(columns(*)) from {want}").fetchone()
    if got_count != count:
        return f"there are {got_count} rows, not {count}"
    if not any(values):
        return "the result is empty"

    # Doubles come last in the order, so that their rounding moves no row.
    order = "" if ordered else "order by " + ", ".join(f'"{name}"' for name, _ in sorted(columns, key=lambda column: column[1] == "DOUBLE"))
    differs = " or ".join(differ(f'got_row."{name}"', f'want_row."{name}"', type) for name, type in columns)
    pairs = f"(from {got} {order}) got_row positional join (from {want} {order}) want_row"
    found = database.sql(f"select got_row::varchar, want_row::varchar from {pairs} where {differs} limit 1").fetchone()
    return f"a row is {found[0]}, not {found[1]}" if found else ""
