package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dagjob.dev/dagjob/api/v1alpha1"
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

func (a *app) loadWith(path string, f *specFlags) (*manifest.Document, error) {
	document, err := a.load(path)
	if err != nil {
		return nil, err
	}
	return document, f.apply(&document.Job.Spec)
}

// specFlags are the flags that change a spec.
type specFlags struct{ params, code []string }

func (f *specFlags) apply(spec *v1alpha1.DAGJobSpec) error {
	return invalid(cmp.Or(manifest.SetParams(spec, f.params), manifest.SetCode(spec, f.code)))
}

func (f *specFlags) paramNames() (names []string) {
	for _, pair := range f.params {
		name, _, _ := strings.Cut(pair, "=")
		names = append(names, name)
	}
	return names
}

func (f *specFlags) bind(cmd *cobra.Command) {
	// These are not StringSlice flags, because that would split values at their commas.
	cmd.Flags().StringArrayVar(&f.code, "code", nil, "fill spec.code from the file or folder `PATH`; may be repeated")
	cmd.Flags().StringArrayVarP(&f.params, "param", "p", nil, "set a param, as `NAME=value`; may be repeated")
}

func completeManifest(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}
