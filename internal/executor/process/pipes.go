package process

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/syntax"

	"dagjob.dev/dagjob/internal/shell"
)

// pipefail alone is wrong in two ways, so commands in pipes are wrapped in a guard.
//
//  1. It fails `sort | head`, where sort dies of SIGPIPE. The guard turns that into success, but only
//     if the reader has really left, which it tests by writing to the pipe.
//  2. The shell ignores the status of some pipes, as in `echo "$(a | b)"`. There the guard reports a
//     failure by killing the script with ignoredPipeSignal, before the script can use the output.
//
// A guard is an EXIT trap in a subshell of its own, because `command || handler` would turn off -e
// within the command. It hands the previous $? on to the command. Nothing that is added has a line
// break, so the shell's messages keep their line numbers.
const (
	guardFunctions = `set -o pipefail; ` +
		`_dagjob_guard() { trap "_dagjob_exit \"\$?\" ${2-} ${3-}" EXIT; return "$1"; } 2>/dev/null; ` +
		`_dagjob_exit() { { set +x; } 2>/dev/null; ` +
		`if [ "$1" = 141 ]; then trap '' PIPE; command echo 2>/dev/null || exit 0; fi; ` +
		`if [ "$#" = 3 ] && [ "$1" != 0 ] && [ "$1" != "$3" ]; then ` +
		`echo "line $2: a command in a pipe ended with exit code $1" >&2; kill -s USR2 "$$"; fi; exit "$1"; }; `
	// guardStart takes nothing more in case 1. In case 2 it takes the line and one more exit code to allow.
	guardStart = ` ( _dagjob_guard "$?"%s && :; ( `
	// bash 5.2 loses a semicolon that follows a here-document within $(...), so this form has none. It cannot hand on $?.
	hereDocGuardStart = ` ( _dagjob_guard 0%s && ( `
	guardEnd          = ` ) ) `

	ignoredPipeSignal = syscall.SIGUSR2
)

var (
	grepName = regexp.MustCompile(`(^|/)((z|bz|xz|zstd)?[ef]?grep|rg)$`)
	// checksOff matches the arguments with which `set` turns off -e or pipefail.
	checksOff = regexp.MustCompile(`\+\w*e|\+o (errexit|pipefail)`)
	// brokenPipe matches what programs print when their reader has left.
	brokenPipe = regexp.MustCompile(`(?i)broken ?pipe|EPIPE|SIGPIPE|signal 13|curl: \(23\)`)
)

// pipes describes the pipes of a shell script.
type pipes struct {
	// visible means that the script's own text has a pipe. possible means that it runs other text, which may have one.
	visible, possible bool
	usesGrep          bool
	// guardedText is the script with pipefail turned on and the guards added.
	guardedText string
}

type insertion struct {
	offset uint
	text   string
}

// pipeFinder gathers what findPipes needs in one walk over a script.
type pipeFinder struct {
	pipes
	script string
	// ownChecks means that the script turns off -e or pipefail, and so checks for failures itself.
	ownChecks bool
	// managesJobs means that the script may wait for a background job's status, or kill the job.
	managesJobs bool
	// paths holds, for each pipe, the nodes from the top of the script down to the pipe's statement.
	paths [][]syntax.Node
	// calls holds, by name, the paths to the statements that call a function or program.
	calls map[string][][]syntax.Node
	// ignoredFunctions remembers the results of callsAreIgnored.
	ignoredFunctions map[string]bool
}

func findPipes(script string) *pipes {
	f := pipeFinder{script: script, calls: map[string][][]syntax.Node{}, ignoredFunctions: map[string]bool{}}
	f.guardedText = "set -o pipefail; " + script
	file, err := shell.Parse(script)
	if err != nil {
		// The shell may understand more than the parser does. If not, it reports the mistake itself.
		f.visible = strings.Contains(strings.ReplaceAll(script, "||", ""), "|")
		return &f.pipes
	}
	var path []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			path = path[:len(path)-1]
		} else {
			path = append(path, node)
			f.visit(path)
		}
		return true
	})
	var insertions []insertion
	for _, path := range f.paths {
		insertions = append(insertions, f.guards(path)...)
	}
	f.visible, f.guardedText = len(f.paths) > 0, guardFunctions+insert(script, insertions)
	return &f.pipes
}

func (f *pipeFinder) visit(path []syntax.Node) {
	switch node := path[len(path)-1].(type) {
	case *syntax.Stmt:
		// `a | b | c` is parsed as `(a | b) | c`, and only the outer statement counts as a pipe.
		if asPipe(node.Cmd) != nil && asPipe(path[len(path)-2]) == nil {
			f.paths = append(f.paths, slices.Clone(path))
		}
	case *syntax.ParamExp:
		f.managesJobs = f.managesJobs || node.Param != nil && node.Param.Value == "!"
	case *syntax.CallExpr:
		switch name := commandName(node); name {
		case "eval", ".", "source":
			f.possible = true
		case "kill", "pkill", "killall":
			f.managesJobs = true
		case "set":
			var words []string
			for _, word := range node.Args {
				words = append(words, word.Lit())
			}
			f.ownChecks = f.ownChecks || checksOff.MatchString(strings.Join(words, " "))
		default:
			f.calls[name] = append(f.calls[name], slices.Clone(path[:len(path)-1]))
			f.usesGrep = f.usesGrep || grepName.MatchString(name)
		}
	}
}

// guards wraps the commands of the pipe at the end of a path.
func (f *pipeFinder) guards(path []syntax.Node) (insertions []insertion) {
	pipe, _ := path[len(path)-1].(*syntax.Stmt)
	commands, ignored := pipeCommands(pipe), !f.ownChecks && f.statusIsIgnored(path)
	if !ignored {
		commands = commands[:len(commands)-1]
	}
	format, backquotes := guardStart, 0
	for _, node := range path {
		if substitution, ok := node.(*syntax.CmdSubst); ok {
			if strings.Contains(f.script[substitution.Left.Offset():substitution.Right.Offset()], "<<") {
				format = hereDocGuardStart
			}
			if substitution.Backquotes {
				backquotes++
			}
		}
	}
	for _, command := range commands {
		name, arguments := commandName(command.Cmd), ""
		switch {
		case name == "jobs" || name == "trap":
			continue // These describe the shell that runs them, and a subshell has nothing to show.
		case ignored && grepName.MatchString(name):
			arguments = fmt.Sprintf(" %d 1", command.Pos().Line()) // `[ -z "$(ls | grep x)" ]` expects that there may be no match.
		case ignored:
			arguments = fmt.Sprintf(" %d 0", command.Pos().Line())
		}
		start, end := extent(command)
		// Within backquotes, the parser's offsets lie between a backslash and the character that it escapes.
		start = uint(len(strings.TrimRight(f.script[:start], `\`)))
		if backquotes > 1 && f.script[end] == '`' {
			end = uint(len(strings.TrimRight(f.script[:end], `\`)))
		}
		insertions = append(insertions, insertion{start, fmt.Sprintf(format, arguments)}, insertion{end, guardEnd})
	}
	return insertions
}

// statusIsIgnored reports whether the statement at the end of a path could fail without -e or the script noticing.
func (f *pipeFinder) statusIsIgnored(path []syntax.Node) bool {
	statement, _ := path[len(path)-1].(*syntax.Stmt)
	var child *syntax.Stmt
	for i, node := range slices.Backward(path) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if child = node; node.Negated || node.Background {
				return !node.Negated && !f.managesJobs
			}
		case *syntax.BinaryCmd:
			if asPipe(node) == nil && node.X == child {
				return false
			}
		case *syntax.IfClause:
			if slices.Contains(node.Cond, child) {
				return false
			}
		case *syntax.WhileClause:
			if slices.Contains(node.Cond, child) {
				return false
			}
		case *syntax.FuncDecl:
			return node.Name != nil && f.callsAreIgnored(node.Name.Value)
		case *syntax.ProcSubst:
			return true
		case *syntax.CmdSubst:
			// Some shells turn off -e within a substitution, so only its last command counts.
			if last := node.Stmts[len(node.Stmts)-1]; last.Cmd == nil || last.Cmd.End() != statement.Cmd.End() || !givesStatus(node, path[:i]) {
				return true
			}
		}
	}
	return false
}

// callsAreIgnored reports whether the script calls a function, and ignores its status every time.
func (f *pipeFinder) callsAreIgnored(name string) bool {
	if ignored, known := f.ignoredFunctions[name]; known {
		return ignored
	}
	f.ignoredFunctions[name] = false // This ends the search in a function that calls itself.
	ignored := len(f.calls[name]) > 0 && !slices.ContainsFunc(f.calls[name], func(call []syntax.Node) bool { return !f.statusIsIgnored(call) })
	f.ignoredFunctions[name] = ignored
	return ignored
}

// givesStatus reports whether a substitution's status becomes that of its command. That is so only
// for the last substitution in a command that has nothing but assignments.
func givesStatus(substitution *syntax.CmdSubst, parents []syntax.Node) bool {
	for _, parent := range slices.Backward(parents) {
		switch parent := parent.(type) {
		case *syntax.Stmt:
			return false
		case *syntax.CallExpr:
			last := true
			for node := range syntax.Preorder(parent) {
				if later, ok := node.(*syntax.CmdSubst); ok && later.Pos().After(substitution.Right) {
					last = false
				}
			}
			return last && len(parent.Args) == 0
		}
	}
	return false
}

func asPipe(node syntax.Node) *syntax.BinaryCmd {
	if pipe, ok := node.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		return pipe
	}
	return nil
}

func pipeCommands(statement *syntax.Stmt) []*syntax.Stmt {
	if pipe := asPipe(statement.Cmd); pipe != nil {
		return append(pipeCommands(pipe.X), pipe.Y)
	}
	return []*syntax.Stmt{statement}
}

// commandName is empty unless the command is a call of a program or function by a plain word.
func commandName(command syntax.Command) string {
	if call, ok := command.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

// extent gives the offsets of a command with its redirections. Unlike the statement's own
// positions, it leaves out a leading ! and the body of a here-document.
func extent(statement *syntax.Stmt) (start, end uint) {
	var offsets []uint
	if statement.Cmd != nil {
		offsets = append(offsets, statement.Cmd.Pos().Offset(), statement.Cmd.End().Offset())
	}
	for _, redirect := range statement.Redirs {
		offsets = append(offsets, redirect.Pos().Offset(), redirect.Word.End().Offset())
	}
	return slices.Min(offsets), slices.Max(offsets)
}

func insert(script string, insertions []insertion) string {
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var result strings.Builder
	var done uint
	for _, next := range insertions {
		result.WriteString(script[done:next.offset])
		result.WriteString(next.text)
		done = next.offset
	}
	return result.String() + script[done:]
}

// advice says what to write if a script's failure may be one that its author would call none.
func (p *pipes) advice(status syscall.WaitStatus, stderr []byte) string {
	switch {
	case p == nil:
		return ""
	case status.ExitStatus() == 128+int(syscall.SIGPIPE) || brokenPipe.Match(stderr):
		return " (if a pipe's writer failed only because its reader left early, let the reader take the rest, as in `writer | { head -n 1; cat >/dev/null; }`)"
	case status.Signal() == ignoredPipeSignal:
		return " (if that is expected, write `|| true` after the pipe)"
	case status.ExitStatus() == 1 && p.usesGrep:
		return " (grep exits with 1 when nothing matches, which fails a pipe too; to allow that, write `{ grep PATTERN || [ $? = 1 ]; }`)"
	default:
		return ""
	}
}
