package cli

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"dagjob.dev/dagjob/internal/cluster"
	"dagjob.dev/dagjob/internal/terminal"
	"dagjob.dev/dagjob/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	var clientOnly bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program, and of the operator",
		Args:  takes(),
		RunE: verb(func(ctx context.Context, _ []string) error {
			err := terminal.Write(a.Out, fmt.Sprintf("dagjob %s (%s, %s/%s)\n", version.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH))
			if err != nil || clientOnly {
				return err
			}
			return a.operatorVersion(ctx)
		}),
	}
	cmd.Flags().BoolVar(&clientOnly, "client", false, "do not ask the cluster")
	return cmd
}

// operatorVersion does not fail if there is no cluster, because local runs need none.
func (a *app) operatorVersion(ctx context.Context) error {
	var health cluster.Health
	c, err := a.connect("")
	if err == nil {
		health, err = c.operator.Health(ctx)
	}
	if err != nil {
		a.say("operator: %v", err)
		return nil
	}
	return terminal.Write(a.Out, "operator "+health.Version+"\n")
}
