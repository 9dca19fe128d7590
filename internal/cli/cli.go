// Package cli holds the verbs of the dagjob command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"dagjob.dev/dagjob/internal/executor"
)

// These are the exit codes other than 0.
const (
	exitFailed  = 1
	exitInvalid = 2
)

// executorVerb is how a local run starts this program as an executor. Help does not list it.
const executorVerb = "executor"

// Streams are the standard files.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main runs a command line, which starts with the program's name, and returns the exit code.
func Main(ctx context.Context, args []string, streams Streams) int {
	program, args := filepath.Base(args[0]), args[1:]
	if len(args) > 0 && args[0] == executorVerb {
		return executor.Main(args[1:])
	}
	// kubectl completes a plugin's arguments by calling a program of this name.
	if program == "kubectl_complete-dagjob" {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	a := &app{Streams: streams}
	root := a.rootCommand(strings.HasPrefix(program, "kubectl"))
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	var exit *exitError
	switch {
	case err == nil:
		return 0
	case !errors.As(err, &exit):
		a.say("error: %v\nSee `%s --help`.", err, cmd.CommandPath())
		return exitInvalid
	case exit.err != nil:
		a.say("error: %s", strings.ReplaceAll(exit.err.Error(), "\n", "\n       "))
	}
	return exit.code
}

// app is what the verbs share.
type app struct {
	Streams
	kube kubeFlags
}

func (a *app) rootCommand(plugin bool) *cobra.Command {
	root := &cobra.Command{
		Use:   "dagjob",
		Short: "Run graphs of commands and data steps, on this machine or on Kubernetes",
		Long: `Run graphs of commands and data steps, on this machine or on Kubernetes.

The cluster verbs also take kubectl's other connection flags, such as --server, --token and --as.
Exit codes: 0 succeeded, 1 failed, 2 invalid manifest or command line.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl dagjob"}
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	a.kube.bind(root.PersistentFlags())
	group := func(title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, verb := range verbs {
			verb.GroupID = title
			root.AddCommand(verb)
		}
	}
	group("On this machine:", a.localCommand(), a.planCommand(), a.peekCommand(), a.historyCommand())
	group("On a cluster:", a.submitCommand(), a.watchCommand(), a.logsCommand(), a.killCommand(),
		a.suspendCommand(), a.resumeCommand(), a.retryCommand(), a.backfillCommand(), a.uiCommand())
	root.AddCommand(a.versionCommand())
	return root
}

// say writes a line for the user to stderr.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintf(a.Err, format+"\n", args...)
}

// exitError is the error of a verb that has started to run. Any other error comes from cobra and is about
// the command line.
type exitError struct {
	code int
	// err is nil if the verb has already printed the cause.
	err error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.err) }

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{code: exitInvalid, err: err}
}

// verb turns a function into the body of a command. An error that is not an exitError gives exit code 1.
func verb(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		if exit := new(exitError); err != nil && !errors.As(err, &exit) {
			return &exitError{code: exitFailed, err: err}
		}
		return err
	}
}

// takes returns a check for the named arguments. A name in brackets is optional.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s needs %s", cmd.Name(), names[len(args)])
		default:
			return nil
		}
	}
}
