"""DuckDB on CORES cores: prints its version, then answers each request on stdin with its seconds."""

import json
import sys
import time
from pathlib import Path

import duckdb

SALES = "{id: 'BIGINT', region: 'VARCHAR', product: 'VARCHAR', note: 'VARCHAR', amount: 'BIGINT', day: 'VARCHAR'}"

database = duckdb.connect(config={"threads": int(sys.argv[1]), "autoinstall_known_extensions": False})
database.execute("set enable_progress_bar = false")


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


def run(query: str, input: str, right: str, output: str, tasks: int) -> None:
    Path(output).mkdir(exist_ok=True)
    if query == "to-parquet":
        for file in Path(input).iterdir():
            database.execute(f"copy (from {sales(str(file))}) to $${output}/{file.stem}.parquet$$")
    else:
        database.execute(f"copy ({select(query, input, right)}) to $${output}/result$$ (format csv, delimiter '\t', header false)")


print(json.dumps(duckdb.__version__), flush=True)
for line in sys.stdin:
    start = time.perf_counter()
    run(**json.loads(line))
    print(time.perf_counter() - start, flush=True)
