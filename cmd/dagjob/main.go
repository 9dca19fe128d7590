// Command dagjob runs DAGJobs on this machine or on a cluster. Under the name kubectl-dagjob it is
// a kubectl plugin.
package main

import (
	"context"
	"os"

	"dagjob.dev/dagjob/internal/cli"
)

func main() {
	os.Exit(cli.Main(context.Background(), os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
