package terminal

import (
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/term"
)

// maxOpenLine is how much of a line that never ends is held back before it is shown anyway.
const maxOpenLine = 16 << 10

var (
	// escapes matches the three forms of ECMA-48: control sequences such as colours, control strings
	// such as links and titles, and short ones such as the ESC ( B of `tput sgr0`.
	escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])`)
	// controls matches every control character but tab and newline.
	controls = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f]`)
)

// Plain removes the escape sequences that a command wrote for a terminal, which show as stray characters
// anywhere else.
func Plain(text string) string { return escapes.ReplaceAllString(text, "") }

// Write shows text that a command produced. It removes control characters if out is a terminal, and
// otherwise writes the text unchanged.
func Write(out io.Writer, text string) error {
	if _, ok := descriptor(out); ok {
		text = printable(text)
	}
	_, err := io.WriteString(out, text)
	return err
}

// printable removes everything that could move a terminal's cursor.
func printable(text string) string { return controls.ReplaceAllString(Plain(text), "") }

// descriptor finds the terminal behind out, if there is one.
func descriptor(out io.Writer) (int, bool) {
	file, ok := out.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// Logs joins the pieces of many tasks' logs into whole lines, each marked with its task.
// The zero value is ready once Print is set.
type Logs struct {
	// Print takes whole lines.
	Print func(lines string)
	open  map[int64]openLine
}

type openLine struct{ prefix, text string }

// Prefix marks the lines of one attempt at a partition. Attempts count from 0.
func Prefix(steps []string, partition, attempt int) string {
	if attempt > 0 {
		return fmt.Sprintf("[%s %d, retry %d] ", strings.Join(steps, ","), partition, attempt)
	}
	return fmt.Sprintf("[%s %d] ", strings.Join(steps, ","), partition)
}

// Authors picks the steps of a stage that its logs may come from. These are its commands or, if it has none,
// all its steps.
func Authors(steps, commands []string) []string {
	if own := slices.DeleteFunc(slices.Clone(steps), func(name string) bool { return !slices.Contains(commands, name) }); len(own) > 0 {
		return own
	}
	return steps
}

// Failure is the line that says that a task failed. It has only the message's first line, because the rest
// repeats the end of the task's log.
func Failure(prefix, message string) string {
	first, _, _ := strings.Cut(message, "\n")
	return prefix + "failed: " + first
}

// Add takes the next piece of a task's log.
func (l *Logs) Add(task int64, prefix, piece string) {
	text := l.open[task].text + piece
	delete(l.open, task)
	var lines strings.Builder
	for line := range strings.Lines(text) {
		if whole, ended := strings.CutSuffix(line, "\n"); ended || len(line) > maxOpenLine {
			lines.WriteString(prefix + whole + "\n")
			continue
		}
		if l.open == nil {
			l.open = map[int64]openLine{}
		}
		l.open[task] = openLine{prefix, line}
	}
	if lines.Len() > 0 {
		l.Print(lines.String())
	}
}

// End shows a task's unterminated last line.
func (l *Logs) End(task int64) {
	if line, ok := l.open[task]; ok {
		l.Add(task, line.prefix, "\n")
	}
}

// Flush ends every task.
func (l *Logs) Flush() {
	for _, task := range slices.Sorted(maps.Keys(l.open)) {
		l.End(task)
	}
}
