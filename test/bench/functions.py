"""The functions of the python/ rows. This text goes before the scripts of DAGJob's worker, Spark and Ray."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

# Ray passes tables.
Batch = pa.RecordBatch | pa.Table

BATCH_ROWS = 65536
FUNCTION_COLUMNS = ["o_orderkey", "o_custkey", "o_comment"]


def count_words_vectorised(batch: Batch) -> Batch:
    words = pc.add(pc.count_substring(batch["o_comment"], " "), 1)
    return batch.append_column("words", words.cast(pa.int64()))


def count_words_in_loop(batch: Batch) -> Batch:
    words = [len(comment.split()) for comment in batch["o_comment"].to_pylist()]
    return batch.append_column("words", pa.array(words, pa.int64()))


FUNCTIONS: dict[str, Callable[[Batch], Batch]] = {"vectorised": count_words_vectorised, "loop": count_words_in_loop}
