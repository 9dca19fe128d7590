"""Writes and reads one table with Spark, DuckDB or pandas, for peers_test.go.

Each line of stdin is a JSON request with a tool, a format, a path and, to write them, rows.
Each gets one line of stdout: the rows that were read, or an error.
"""

import datetime as dt
import glob
import json
import os
import sys
import traceback
from collections.abc import Callable
from decimal import Decimal
from urllib.parse import quote

import duckdb
import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession

BY = ["day", "shop"]
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "price": pa.decimal128(12, 2),
        "ratio": pa.float64(),
        "paid": pa.bool_(),
        "at": pa.timestamp("us", "UTC"),
        "note": pa.string(),
        "tags": pa.list_(pa.int32()),
        "day": pa.date32(),
        "shop": pa.string(),
    }
)
CSV_SCHEMA = SCHEMA.remove(SCHEMA.get_field_index("tags"))

# The JVM must not write among the answers.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.sql.session.timeZone", "UTC")
    .getOrCreate()
)
duck = duckdb.connect(config={"autoinstall_known_extensions": False})
duck.execute("SET TimeZone = 'UTC'")


def write_spark(table: pa.Table, fmt: str, path: str) -> None:
    spark.createDataFrame(table).write.partitionBy(BY).save(path, format=fmt, header=True)


def write_duckdb(table: pa.Table, fmt: str, path: str) -> None:
    duck.register("source", table)
    duck.execute(f"COPY source TO ? (FORMAT {fmt}, PARTITION_BY (day, shop))", [path])


def write_pandas(table: pa.Table, fmt: str, path: str) -> None:
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    if fmt == "Parquet":
        frame.to_parquet(path, partition_cols=BY)
        return
    for (day, shop), rows in frame.groupby(BY):
        folder = f"{path}/day={day}/shop={quote(shop, safe='')}"
        os.makedirs(folder)
        rows.drop(columns=BY).to_csv(f"{folder}/rows.csv", index=False)


def typed(cells: pa.Table) -> pa.Table:
    return cells.select(CSV_SCHEMA.names).cast(CSV_SCHEMA)


def read_spark(fmt: str, path: str) -> pa.Table:
    if fmt == "Parquet":
        return spark.read.parquet(path).toArrow()
    return typed(spark.read.csv(path, header=True, escape='"', multiLine=True).toArrow())


def read_duckdb(fmt: str, path: str) -> pa.Table:
    if fmt == "Parquet":
        return duck.execute("FROM read_parquet(?)", [f"{path}/*/*/*.parquet"]).to_arrow_table()
    return typed(duck.execute("FROM read_csv(?, all_varchar = true)", [f"{path}/*/*/*.csv"]).to_arrow_table())


def read_pandas(fmt: str, path: str) -> pa.Table:
    if fmt == "Parquet":
        return pa.Table.from_pandas(pd.read_parquet(path, dtype_backend="pyarrow"))
    frame = pd.concat((pd.read_csv(file, dtype=str) for file in glob.glob(f"{path}/*/*/*.csv")), ignore_index=True)
    return typed(pa.Table.from_pandas(frame))


WRITERS: dict[str, Callable[[pa.Table, str, str], None]] = {"Spark": write_spark, "DuckDB": write_duckdb, "pandas": write_pandas}
READERS: dict[str, Callable[[str, str], pa.Table]] = {"Spark": read_spark, "DuckDB": read_duckdb, "pandas": read_pandas}


def parse(lines: list[str], schema: pa.Schema) -> pa.Table:
    rows = [json.loads(line, parse_float=Decimal) for line in lines]
    for row in rows:
        for name, convert in (("ratio", float), ("at", dt.datetime.fromisoformat), ("day", dt.date.fromisoformat)):
            if row[name] is not None:
                row[name] = convert(row[name])
    return pa.Table.from_pylist(rows, schema)


def show(value: object) -> str:
    """Spells a value as a line of DAGJob does, so that a wrong type shows too."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, dt.datetime):
        value = value.replace(tzinfo=None).isoformat(timespec="microseconds").rstrip("0").rstrip(".") + ("Z" if value.tzinfo else "")
    elif isinstance(value, dt.date):
        value = value.isoformat()
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def serve(tool: str, format: str, path: str, rows: list[str] | None) -> list[str]:
    if rows:
        WRITERS[tool](parse(rows, SCHEMA if format == "Parquet" else CSV_SCHEMA), format, path)
        return []
    table = READERS[tool](format, path)
    return ["{" + ",".join(f'"{name}":{show(value)}' for name, value in row.items()) + "}" for row in table.to_pylist()]


for request in sys.stdin:
    try:
        print(json.dumps({"rows": serve(**json.loads(request))}), file=answers, flush=True)
    except Exception:
        print(json.dumps({"error": traceback.format_exc()}), file=answers, flush=True)
spark.stop()
