"""Writes trips to a bucket, or checks the daily figures that a DAGJob made of them against DuckDB."""

import os
import sys

import duckdb
import pandas as pd
import pyarrow.fs
import pyarrow.parquet as pq

TRIPS = """
select i % 30000 as id, hash(i, 1) % 900 as rider, date '2026-01-01' + (i % 30000 % 9)::integer as day,
    timestamptz '2026-02-01' + to_microseconds(i * 7919 % 100003) as changed, ['North', 'NE', 'South'][1 + (hash(i, 3) % 3)::integer] as zone,
    (hash(i, 2) % 5000 / 100 - 2)::decimal(9, 2) as fare, nullif(i % 7, 3)::decimal(4, 1) as tip
from range(90000) t(i)"""

DAILY = """
with latest as (
    select *, fare + tip as total from trips where day >= date '2026-01-03' and fare > 0 and zone like 'N%'
    qualify row_number() over (partition by id order by changed desc) = 1),
daily as (select day, count(distinct rider) as riders, quantile_cont(total::double, 0.95) as p95 from latest group by day)
select riders, p95, rank() over (order by riders desc) as rank, day::varchar as day from daily order by day"""


def main(verb: str) -> None:
    bucket = pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region=os.environ["AWS_REGION"])
    trips = duckdb.sql(TRIPS).to_arrow_table()
    if verb == "write":
        pq.write_to_dataset(trips, "lake/trips", partition_cols=["day"], filesystem=bucket)
        return
    saved = pd.read_parquet("lake/daily", filesystem=bucket).astype({"day": str}).sort_values("day", ignore_index=True)
    pd.testing.assert_frame_equal(saved, duckdb.sql(DAILY).df(), check_dtype=False, rtol=1e-12)
    print(len(saved), "days agree")


main(sys.argv[1])
