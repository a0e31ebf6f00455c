// Command glovebox is the command line of Glovebox. docs/cli.md is its manual.
package main

import (
	"os"

	"github.com/glovebox/glovebox/services/cmd/glovebox/cli"
)

func main() { os.Exit(cli.Main()) }
