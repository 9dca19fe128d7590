-- The row in spark.parquet, which Spark wrote with INT96 timestamps and
-- spark.sql.parquet.writeLegacyFormat=true, as Hive's readers need.
SELECT TIMESTAMP '1969-12-31 23:59:58.25Z' AS at, CAST(-1.5 AS DECIMAL(5, 2)) AS price, array(1, 2) AS list,
  array(named_struct('a', 1)) AS rows, array('x', NULL) AS holes, map('k', array(3)) AS map
