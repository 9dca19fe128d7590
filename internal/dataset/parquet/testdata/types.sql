-- Makes types.parquet: run it with DuckDB in this folder.
COPY (
  SELECT true AS yes, -5::TINYINT AS tiny, 4294967295::UINTEGER AS u32, 18446744073709551615::UBIGINT AS u64,
    0.1::FLOAT AS f32, 1e21::DOUBLE AS f64, -0.05::DECIMAL(4,2) AS d32, 12.300::DECIMAL(18,3) AS d64,
    '-12345678901234567890123.45'::DECIMAL(38,2) AS d128, E'é"\n' AS text, '\x00\xFF'::BLOB AS bytes,
    DATE '1969-12-31' AS day, TIME '01:02:03.5' AS clock, TIMESTAMP '2024-02-29 01:02:03.000004' AS naive,
    TIMESTAMPTZ '2024-02-29 01:02:03+02' AS instant, '00112233-4455-6677-8899-aabbccddeeff'::UUID AS id,
    [1, NULL, 3] AS list, [[1], [], NULL, [2, 3]] AS lists, MAP {1: 'a', 2: NULL} AS map,
    {'name': 'n', 'tags': [{'k': 1}, NULL]} AS user
  UNION ALL BY NAME
  SELECT false AS yes, 'nan'::DOUBLE AS f64, -1.50::DECIMAL(38,2) AS d128, []::INTEGER[] AS list, MAP {}::MAP(INTEGER, VARCHAR) AS map
) TO 'types.parquet' (COMPRESSION zstd);
