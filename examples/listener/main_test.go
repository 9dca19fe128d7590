package main

import (
	"os"
	"strings"
	"testing"
)

func TestListenerReportsOnAnEventLog(t *testing.T) {
	log, err := os.ReadFile("../../internal/history/testdata/events-v1.ndjson")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := listen(strings.NewReader(string(log)+"\n"+`{"event":"FromALaterRelease"}`), &out); err != nil {
		t.Fatal(err)
	}
	const want = `lines, grouped (map): partition 3 failed: "exit code 3"
lines, grouped (map): Succeeded, tasks: 4, time in them: 1.001s
grouped, score, out (save): partition 3 failed: "exit code 3"
grouped, score, out (save): Succeeded, tasks: 4, time in them: 1.001s
out (commit): Succeeded, tasks: 1, time in them: 1s
Succeeded
`
	if out.String() != want {
		t.Errorf("got:\n%s", &out)
	}
}
