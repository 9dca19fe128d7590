"""Reads a JSON array of one statement and then expressions, and prints DuckDB's answers."""

import json
import sys
from typing import TypedDict

import duckdb


class Answer(TypedDict):
    Type: str
    Values: list[str]


def answer(db: duckdb.DuckDBPyConnection, expression: str, rows: int) -> Answer:
    """A row that fails has ERROR and the message as its value."""
    query = f"select coalesce(v::varchar, 'NULL'), typeof(v) from (select {expression} as v from sample"
    try:
        found = db.execute(f"{query})").fetchall()
        return {"Type": found[0][1], "Values": [value for value, _ in found]}
    except duckdb.Error:
        result: Answer = {"Type": "", "Values": []}
    for row in range(rows):
        try:
            [(value, result["Type"])] = db.execute(f"{query} where id = {row})").fetchall()
        except duckdb.Error as failure:
            value = f"ERROR {failure}"
        result["Values"].append(value)
    return result


def main() -> None:
    setup, *expressions = json.load(sys.stdin)
    db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    # The optimizer rewrites expressions, which changes the rows that fail.
    db.execute("set timezone = 'UTC'; pragma disable_optimizer")
    db.execute(setup)
    [(rows,)] = db.execute("select count(*) from sample").fetchall()
    json.dump([answer(db, expression, rows) for expression in expressions], sys.stdout)


main()
