package plan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/shell"
)

// $(NAME) stands for a param in paths and numbers, and for a variable in a pod's command, so people
// write it in a run step too. It is not replaced there, because a value pasted into a script would
// run as code. Left alone it gives a wrong result in silence: a shell runs a program called NAME
// and carries on with an empty string. So it is refused.

// variableReference matches $(NAME), with the $ or backslash before it if there is one.
var variableReference = regexp.MustCompile(`[$\\]?\$\(([-.\w]+)\)`)

// checkReferences refuses $(NAME) in a run step, where NAME is a variable that the command gets.
func (b *builder) checkReferences(at place, r *v1alpha1.Run) {
	isVariable := func(name string) bool {
		_, isParam := b.params[name]
		return isParam || strings.HasPrefix(name, ReservedPrefix) || slices.ContainsFunc(r.Env, func(v v1alpha1.EnvVar) bool { return v.Name == name })
	}
	check := func(at place, names []string, advice string) {
		if i := slices.IndexFunc(names, isVariable); i >= 0 {
			at.refuse("$(%.63[1]s) is not replaced here, since params arrive as environment variables: "+advice, names[i])
		}
	}
	if file := parseShell(r.Script); file != nil {
		check(at.field("script"), shellReferences(file, r.Script), `write "$%.63[1]s", outside single quotes; to run a program of that name, write $(command %.63[1]s)`)
	} else {
		check(at.field("script"), textReferences(r.Script), "read the variable %.63[1]s in the script")
	}
	for i, argument := range r.Command {
		check(at.field("command").index(i), textReferences(argument), `use script in place of command, and write "$%.63[1]s"`)
	}
	for i, v := range r.Env {
		check(at.field("env").index(i), textReferences(v.Value), `build the value in a script, from "$%.63[1]s"`)
	}
}

// parseShell gives nil for a script that is not for a shell, or that cannot be parsed.
func parseShell(script string) *syntax.File {
	if first, _, _ := strings.Cut(script, "\n"); strings.HasPrefix(first, "#!") && !slices.ContainsFunc(strings.Fields(first[2:]), isShell) {
		return nil
	}
	file, err := shell.Parse(script)
	if err != nil {
		return nil
	}
	return file
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "ash", "bash", "dash", "ksh", "mksh", "zsh"}, path.Base(program))
}

// textReferences lists the names in $(NAME), except where the $ is escaped.
func textReferences(text string) (names []string) {
	for _, match := range variableReference.FindAllStringSubmatch(text, -1) {
		if strings.HasPrefix(match[0], "$(") {
			names = append(names, match[1])
		}
	}
	return names
}

// shellReferences lists the names in a shell script's $(NAME), other than calls of its own functions.
// Quoted text counts too, unless the script assigns the name, as `awk -v N="$N" '{print $(N)}'` does.
func shellReferences(file *syntax.File, script string) []string {
	var called, quoted []string
	functions, assigned := map[string]bool{}, map[string]bool{}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			if node.Name != nil {
				functions[node.Name.Value] = true
			}
		case *syntax.CmdSubst:
			if len(node.Stmts) == 1 && !node.Backquotes {
				if call, ok := node.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) == 1 {
					called = append(called, call.Args[0].Lit())
				}
			}
		case *syntax.SglQuoted:
			quoted = append(quoted, textReferences(node.Value)...)
		case *syntax.Lit:
			quoted = append(quoted, textReferences(node.Value)...)
		}
	}
	for _, match := range assignment.FindAllStringSubmatch(script, -1) {
		assigned[match[1]] = true
	}
	return slices.Concat(
		slices.DeleteFunc(called, func(name string) bool { return functions[name] }),
		slices.DeleteFunc(quoted, func(name string) bool { return assigned[name] }))
}

var assignment = regexp.MustCompile(`(\w+) ?=`)
