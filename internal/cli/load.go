package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dagjob.dev/dagjob/internal/manifest"
)

// load reads the one DAGJob of a file, or of stdin for "-". Its errors mean exit 2.
func (a *app) load(path string) (*manifest.Document, error) {
	source, in := "stdin", a.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, invalid(err)
		}
		defer func() { _ = file.Close() }()
		source, in = path, file
	}
	file, err := manifest.Read(source, in)
	if err != nil {
		return nil, invalid(err)
	}
	if len(file.Documents) > 1 {
		return nil, invalid(fmt.Errorf("%s holds %d DAGJobs; give each a file of its own", source, len(file.Documents)))
	}
	if len(file.Others) > 0 {
		a.say("note: skipping what is not a DAGJob: %s", strings.Join(file.Others, ", "))
	}
	return file.Documents[0], nil
}

func (a *app) loadWith(path string, params []string) (*manifest.Document, error) {
	document, err := a.load(path)
	if err != nil {
		return nil, err
	}
	return document, invalid(manifest.SetParams(&document.Job.Spec, params))
}

func paramFlag(cmd *cobra.Command, params *[]string) {
	// This is not a StringSlice flag, because that would split values at their commas.
	cmd.Flags().StringArrayVarP(params, "param", "p", nil, "set a param, as `NAME=value`; may be repeated")
}

func completeManifest(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}
