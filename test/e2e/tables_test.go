//go:build e2e

package e2e

import (
	"slices"
	"testing"
)

func TestTablesInABucketGiveWhatDuckDBDoes(t *testing.T) {
	e := parallel(t)
	lake := e.startBucket()
	python := slices.Concat([]string{"env"}, bucketEnv(lake.onHost), []string{e.peerProgram("python"), "test/e2e/testdata/trips.py"})
	e.run("", append(python, "write")...)
	e.submit("trips", `
params: {FROM: "2026-01-03"}
steps:
- {name: trips, read: {path: s3://lake/trips, format: Parquet}}
- name: fares
  from: [trips]
  select:
    where: day >= $(FROM) and fare > 0 and zone like 'N%'
    fields: id, rider, day, changed, fare + tip as total
- {name: latest, from: [fares], distinct: {key: [id], order: [{field: changed, descending: true}]}}
- name: daily
  from: [latest]
  aggregate:
    key: [day]
    compute:
    - {op: CountDistinct, field: rider, as: riders}
    - {op: Quantile, field: total, at: "0.95", as: p95}
- name: ranked
  from: [daily]
  window: {order: [{field: riders, descending: true}], compute: [{op: Rank, as: rank}]}
- {name: out, from: [ranked], save: {path: s3://lake/daily, format: Parquet, partitionBy: [day]}}
`, onTwoNodes, lake.reach).succeeds()
	e.contains("pandas' answer", e.run("", append(python, "check")...), "7 days agree")
}
