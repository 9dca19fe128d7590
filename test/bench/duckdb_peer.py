"""DuckDB on CORES cores: prints its version, then answers each request on stdin with its seconds."""

import json
import sys
import time
from pathlib import Path

import duckdb

SALES = "{id: 'BIGINT', region: 'VARCHAR', product: 'VARCHAR', note: 'VARCHAR', amount: 'BIGINT', day: 'VARCHAR'}"

database = duckdb.connect(config={"threads": int(sys.argv[1]), "autoinstall_known_extensions": False})
database.execute("set enable_progress_bar = false")
# With Spark's names for these functions, one text of SQL serves both.
database.execute("create macro regexp_like(text, pattern) as regexp_matches(text, pattern)")
database.execute("create macro startswith(text, prefix) as starts_with(text, prefix)")


def tsv(folder: str, *columns: str) -> str:
    types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
    return f"read_csv($${folder}/*$$, delim='\t', header=false, quote='', auto_detect=false, columns={{{types}}})"


def sales(files: str) -> str:
    return f"read_csv($${files}$$, header=true, auto_detect=false, columns={SALES})"


def select(query: str, input: str, right: str) -> str:
    match query:
        case "wordcount":
            return f"select word, count(*) from (select unnest(string_split(line, ' ')) word from {tsv(input, 'line')}) group by word"
        case "sort":
            return f"select * from {tsv(input, 'k', 'v')} order by k, v"
        case "join":
            return f"select * from {tsv(input, 'u', 'amount', 'note')} o join {tsv(right, 'u', 'name')} p using (u)"
        case "rollup":
            columns = "{user: 'STRUCT(id VARCHAR)', bytes: 'BIGINT'}"
            return f'select "user".id, sum(bytes) from read_ndjson($${input}/*$$, columns={columns}) group by 1'
        case "csv":
            return f"select region, sum(amount) from {sales(input + '/*')} group by region"
        case "parquet":
            return f"select region, sum(amount) from read_parquet($${input}/*$$) group by region"
        case "parquet-products":
            return f"select product, sum(amount) from read_parquet($${input}/*$$) group by product"
    raise ValueError(f"unknown query {query}")


def declare(folder: str, columns: str) -> None:
    """Makes a view of each TABLE.FORMAT in the folder."""
    types = dict(column.split() for column in columns.split(", ") if column)
    for path in Path(folder).iterdir():
        files = f"$${path}/*/*$$" if path.is_dir() else f"$${path}$$"
        match path.suffix:
            case ".csv":
                rows = f"read_csv({files}, header=true, auto_detect=false, columns={types})"
            case ".json":
                rows = f"read_ndjson({files}, columns={types})"
            case _:
                rows = f"read_parquet({files})"
        database.execute(f"create or replace view {path.stem} as from {rows}")


def run(query: str, input: str, output: str, right: str = "", sql: str = "", columns: str = "") -> float:
    Path(output).mkdir(parents=True, exist_ok=True)
    if sql:
        declare(input, columns)
    start = time.perf_counter()
    if query == "to-parquet":
        for file in Path(input).iterdir():
            database.execute(f"copy (from {sales(str(file))}) to $${output}/{file.stem}.parquet$$")
    elif query == "execute":
        database.execute(sql)
    elif sql:
        database.execute(f"copy ({sql}) to $${output}/result.parquet$$")
    else:
        database.execute(f"copy ({select(query, input, right)}) to $${output}/result$$ (format csv, delimiter '\t', header false)")
    return time.perf_counter() - start


print(json.dumps(duckdb.__version__), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps(difference(database, **request) if "want" in request else run(**request)), flush=True)
