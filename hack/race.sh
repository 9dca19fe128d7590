#!/usr/bin/env bash
# Runs tests under the race detector. The arguments go to go test.
#
# PACKAGES names the packages. The default is all but the scheduler's, which has no goroutine and
# whose simulation is slow under the detector.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=${PACKAGES:-$(go list ./... | grep -v /internal/scheduler)}

reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT

# Through GOFLAGS, the dagjob command that some tests build gets the detector too. Reports go to
# files, because a test may never look at the output or the exit code of an executor.
export CGO_ENABLED=1 GOFLAGS="$(go env GOFLAGS) -race" GORACE="log_path=$reports/race atexit_sleep_ms=0"

status=0
# shellcheck disable=SC2086 # The packages are separate words.
go test -count=1 -timeout 20m $packages "$@" || status=$?
for report in "$reports"/race.*; do
  [[ -e $report ]] || continue
  cat "$report"
  status=1
done
exit "$status"
