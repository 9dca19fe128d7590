package controllers

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler"
	"dagjob.dev/dagjob/internal/scheduler/taskset"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryReasonIsDocumented(t *testing.T) {
	page := readText(t, "../docs/failures.md")
	reasons := regexp.MustCompile(`Reason = "(\w+)"`).FindAllStringSubmatch(readText(t, "../internal/fault/fault.go"), -1)
	for _, reason := range reasons {
		if !strings.Contains(page, "\n| `"+reason[1]+"` |") {
			t.Errorf("%s has no row", reason[1])
		}
	}
	// A row for several reasons repeats ones that have their own.
	if rows := len(regexp.MustCompile("\n\\| `\\w+` \\|").FindAllString(page, -1)); rows != len(reasons) {
		t.Errorf("%d rows for %d reasons", rows, len(reasons))
	}
}

func TestDocumentedBudgetsAreTheRealOnes(t *testing.T) {
	page := readText(t, "../docs/failures.md")
	for name, want := range map[string]any{
		"First back-off": taskset.FirstBackoff, "Longest back-off": taskset.MaxBackoff, "Retry patience": scheduler.RetryPatience,
		"Heartbeat timeout": protocol.HeartbeatTimeout, "Silent grace": scheduler.SilentGrace, "Closed grace": scheduler.ClosedGrace,
		"Recovery wait": scheduler.RecoveryWait, "Blocked grace period": scheduler.BlockedGrace, "Start timeout": scheduler.StartTimeout,
		"Setbacks": scheduler.MaxSetbacks, "Strikes": scheduler.MaxStrikes, "Replacements per node": scheduler.MaxReplacedPerNode,
		"Node avoidance": scheduler.NodeAvoidance, "Idle timeout": scheduler.IdleTimeout,
		"Idle timeout with blocks": scheduler.HolderIdleTimeout, "Copy-to-store timeout": scheduler.CopyToStoreTimeout,
	} {
		_, rest, _ := strings.Cut(page, "\n| "+name+" | ")
		got, _, _ := strings.Cut(rest, " ")
		if duration, err := time.ParseDuration(got); err == nil {
			got = duration.String()
		}
		if got != fmt.Sprint(want) {
			t.Errorf("%s is given as %q, and is %v", name, got, want)
		}
	}
}
