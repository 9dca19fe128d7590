package process

import (
	"os/exec"
	"strings"

	"dagjob.dev/dagjob/internal/fault"
)

// dashEcho makes bash's echo behave as dash's does: -n is the only option, and escapes are expanded,
// except for \x, \u, \U and \E. No setting of bash gives that combination. \0134 is a backslash.
const dashEcho = `echo() { local IFS=' ' end='\n' text c; if [ "${1-}" = -n ]; then end=; shift; fi; text="$*"; ` +
	`case $text in *\\[xuUE]*) for c in '\' x u U E; do text=${text//\\"$c"/\\0134${c#\\}}; done;; esac; ` +
	`printf "%b$end" "$text"; }; `

// shellScript is a script as it is run.
type shellScript struct {
	// interpreter is the program and its arguments, which the script's path follows.
	interpreter []string
	text        string
	// pipes is set when the script runs with pipefail.
	pipes *pipes
}

// chooseInterpreter decides how to run a script. One without a #! line runs under sh -e, and also
// with pipefail if it may run a pipe. Only those scripts move to bash when sh lacks pipefail,
// because bash starts more slowly.
func chooseInterpreter(text string, env []string) (shellScript, error) {
	if own := ownInterpreter(text); own != nil {
		return shellScript{interpreter: own, text: text}, nil
	}
	sh, bash := lookPath("sh", env), lookPath("bash", env)
	plain := shellScript{interpreter: []string{"sh", "-e"}, text: text}
	switch found := findPipes(text); {
	case sh == "":
		return plain, fault.Finalf(fault.CommandFailed, "a script needs sh, which is not in the image: use command, a #! line or another image")
	case !found.visible && !found.possible:
		return plain, nil
	case hasPipefail(sh):
		return shellScript{interpreter: plain.interpreter, text: found.guardedText, pipes: found}, nil
	case bash != "":
		// +B turns off brace expansion, which sh does not have.
		return shellScript{interpreter: []string{"bash", "--posix", "+B", "-e"}, text: dashEcho + found.guardedText, pipes: found}, nil
	case found.visible:
		return plain, fault.Finalf(fault.CommandFailed, "the script has a pipe, and a failure in it would go unseen: the image's sh has no pipefail, and bash is not in PATH. "+
			"Give each command its own run step, use another image, or start the script with #!/bin/sh -e to accept that")
	default:
		return plain, nil
	}
}

func hasPipefail(shell string) bool {
	return exec.Command(shell, "-c", "set -o pipefail").Run() == nil
}

// ownInterpreter reads a #! line as Linux does: a program and at most one argument. Doing so here
// lets scripts run from a scratch volume that is mounted noexec. It gives nil if there is no such line.
func ownInterpreter(script string) []string {
	line, _, _ := strings.Cut(script, "\n")
	line, marked := strings.CutPrefix(line, "#!")
	line = strings.TrimSpace(line)
	if !marked || line == "" {
		return nil
	}
	if gap := strings.IndexAny(line, " \t"); gap >= 0 {
		return []string{line[:gap], strings.TrimSpace(line[gap:])}
	}
	return []string{line}
}
