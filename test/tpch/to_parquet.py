"""Turns the lines on stdin into a Parquet file. The arguments are the columns, as "NAME TYPE, ...", and the file."""

import sys

import duckdb

columns = dict(column.split() for column in sys.argv[1].split(", "))
database = duckdb.connect(config={"autoinstall_known_extensions": False})
database.execute("set enable_progress_bar = false")
rows = f"read_csv('/dev/stdin', delim='|', header=false, quote='', auto_detect=false, columns={columns})"
database.execute(f"copy (from {rows}) to ? (format parquet)", [sys.argv[2]])
