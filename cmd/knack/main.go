// Command knack routes requests to skills, runs them inside enforced limits,
// evaluates them and governs their versions.
package main

import (
	"os"

	"github.com/knack/knack/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
