"""Answers each line of stdin, which is SQL as a JSON string, with a line of rows or an error."""

import json
import sys

import duckdb


def main() -> None:
    db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    db.execute("set TimeZone = 'UTC'; set default_null_order = 'nulls_last'")
    # The optimizer has faults of its own, which random queries find.
    db.execute("pragma disable_optimizer")
    for line in sys.stdin:
        try:
            rows = db.execute(json.loads(line)).fetchall()
            print(json.dumps({"Rows": [[str(cell) for cell in row] for row in rows]}), flush=True)
        except duckdb.Error as error:
            print(json.dumps({"Error": str(error)}), flush=True)


main()
