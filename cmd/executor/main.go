// Command executor runs a DAGJob's tasks. It is static, so that it can be copied into any image.
package main

import (
	"os"

	"dagjob.dev/dagjob/internal/executor"
)

func main() { os.Exit(executor.Main(os.Args[1:])) }
