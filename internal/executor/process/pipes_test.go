package process

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// runScript gives the output of a script that runs with the given PATH.
func runScript(t *testing.T, path, script string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	program, err := Prepare(&dag.Run{Script: script}, []string{"PATH=" + path}, dir)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	chain := NewSlot(dir, 0, WatchOOM(dir)).NewChain(t.Context(), []Command{{Program: program, StartEmpty: true}}, table.AsLines(&output), io.Discard)
	defer chain.Close(false)
	err = chain.Finish()
	return output.String(), err
}

// failsMidway writes a line and then fails, as zcat does on a file that is cut short.
const failsMidway = `sh -c 'echo half; exit 3'`

var soundPipes = map[string]struct{ script, want string }{
	"sort into head":         {"seq 200000 | sort -rn | head -n 1", "200000"},
	"yes into head":          {"yes | cat | head -n 1; echo on", "y\non"},
	"a loop into head":       {"while :; do echo y; done | head -n 1", "y"},
	"nested":                 {"{ yes | cat; } | (cat | head -n 1) | cat", "y"},
	"a function into head":   {`f() { yes "$1" | cat; }; f a | head -n 1`, "a"},
	"assigned":               {`x=$(yes | head -n 1); echo "$x"`, "y"},
	"as an argument":         {`echo "$(yes | head -n 1)$(yes n|head -n 1)"`, "yn"},
	"in backquotes":          {"echo `yes \\`echo a | cat\\` | head -n 1` \"`echo \\\"b\\\" | tr b \\\\c`\"", "a c"},
	"escaped in backquotes":  {"y=yes; echo `\\$y | head -n 1`", "y"},
	"as a condition":         {"if yes | grep -q y; then echo found; fi; ! yes | grep -q y || echo found", "found\nfound"},
	"a handled failure":      {failsMidway + ` | cat || echo "code $?"`, "half\ncode 3"},
	"handled when assigned":  {`x=$(` + failsMidway + ` | cat) || echo "code $?"`, "code 3"},
	"handled in an argument": {`echo "$(` + failsMidway + ` | cat || true)"`, "half"},
	"a tested function":      {`f() { false | cat; }; if f; then f; fi; r() { r | cat; }; echo "a$(f || true)"`, "a"},
	"checks turned off":      {`set +e; echo "$(` + failsMidway + ` | cat)"`, "half"},
	"pipefail turned off":    {`set +o pipefail; false | cat; echo on`, "on"},
	"no match in a test":     {`[ -z "$(echo a | grep b)" ] && echo "$(echo a | grep b | wc -l | tr -d ' ')"`, "0"},
	"the advice for grep":    {`echo a | { grep b || [ $? = 1 ]; } | wc -l | tr -d ' '`, "0"},
	"the advice for writers": {`(trap '' PIPE; seq 100000) | { head -n 1; cat >/dev/null; }`, "1"},
	"here-documents":         {"cat <<A | tr a b\na $(echo a | cat)\nA\necho \"$(cat <<B | cat\nc\nB\n)\"", "b b\nc"},
	"lines and comments":     {"# é | é\n2>&1 echo é \\\n | cat | # why\n cat", "é"},
	"the previous status":    {`sh -c 'exit 4' || echo "$?" | cat`, "4"},
	"a trap of its own":      {`trap 'echo last' EXIT; { trap 'echo inner' EXIT; echo a; } | cat`, "a\ninner\nlast"},
	"an odd IFS":             {"set -u; IFS=14; yes | head -n 1", "y"},
	"a job that is awaited":  {`false | cat & wait $! || echo "code $?"`, "code 1"},
	"a #! line":              {"#!/bin/sh -e\n" + failsMidway + " | cat", "half"},
}

var failingPipes = map[string]struct{ script, words string }{
	"the first command":         {failsMidway + " | cat; echo on", "exit code 3"},
	"the middle command":        {"echo | " + failsMidway + " | cat", "exit code 3"},
	"before head":               {failsMidway + " | head -n 1", "exit code 3"},
	"within a group":            {"{ false; echo on; } | cat", "exit code 1"},
	"nested":                    {"(" + failsMidway + " | cat) | cat", "exit code 3"},
	"in a function":             {"f() { " + failsMidway + " | cat; }; f; echo on", "exit code 3"},
	"assigned":                  {"x=$(" + failsMidway + " | cat); echo on", "exit code 3"},
	"assigned, but not last":    {"x=$(" + failsMidway + " | cat; echo on)", "exit code 3"},
	"before another":            {"x=$(" + failsMidway + " | cat)$(true)", "exit code 3"},
	"as an argument":            {"true\necho \"$(" + failsMidway + " | cat)\"", "line 2: a command in a pipe ended with exit code 3"},
	"last in an argument":       {`echo "$(echo | ` + failsMidway + `)"`, "|| true"},
	"a function as an argument": {"f() { " + failsMidway + ` | cat; }; g() { f; }; echo "$(g)"`, "exit code 3"},
	"exported":                  {"export X=$(" + failsMidway + " | cat)", "exit code 3"},
	"in a for":                  {"for x in `" + failsMidway + " | cat`; do :; done", "exit code 3"},
	"in the background":         {failsMidway + " | cat & wait", "exit code 3"},
	"through eval":              {`eval "false | cat"`, "exit code 1"},
	"SIGPIPE from elsewhere":    {`sh -c 'kill -s PIPE $$' | cat`, "exit code 141"},
	"no match":                  {"echo a | grep b | wc -l", "{ grep PATTERN || [ $? = 1 ]; }"},
	"a writer that complains":   {`(trap '' PIPE; yes) | head -n 1`, "cat >/dev/null"},
	"SIGPIPE through eval":      {`eval "yes | head -n 1"`, "cat >/dev/null"},
}

func testPipes(t *testing.T, path string) {
	for name, c := range soundPipes {
		if got, err := runScript(t, path, c.script); err != nil || got != c.want+"\n" {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
	for name, c := range failingPipes {
		if got, err := runScript(t, path, c.script); err == nil || !strings.Contains(err.Error(), c.words) || strings.Contains(got, "on") {
			t.Errorf("%s: got %q and %v, want a failure with %q", name, got, err, c.words)
		}
	}
}

func TestPipes(t *testing.T) { testPipes(t, os.Getenv("PATH")) }

func TestAPipeIsRefusedWithoutPipefail(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sh"), []byte("#!/bin/sh\n[ \"$1\" != -c ] && exec /bin/sh \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, script := range []string{"echo a | cat", `x=$(echo a | cat)`} {
		if _, err := runScript(t, dir, script); err == nil || !strings.Contains(err.Error(), "no pipefail") {
			t.Errorf("%s: got %v", script, err)
		}
	}
	for _, script := range []string{`false || echo 'a|b' # |`, `case b in a|b) eval 'echo "a|b"';; esac`} {
		if got, err := runScript(t, dir, script); err != nil || got != "a|b\n" {
			t.Errorf("%s: got %q and %v", script, got, err)
		}
	}
}
