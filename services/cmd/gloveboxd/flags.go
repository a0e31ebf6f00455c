package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// readEnvironment fills in the flags that the command line left out.
func readEnvironment(flags *pflag.FlagSet) error {
	var problems error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "GLOVEBOX_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				problems = errors.Join(problems, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return problems
}

// checkNumbers refuses what no setting can be: a size, count or time that is negative or not finite.
func checkNumbers(flags *pflag.FlagSet) error {
	var problems error
	flags.Visit(func(flag *pflag.Flag) {
		numeric, text := slices.Contains([]string{"int", "int64", "float64", "duration"}, flag.Value.Type()), flag.Value.String()
		if numeric && (text[0] < '0' || text[0] > '9') {
			problems = errors.Join(problems, fmt.Errorf("--%s is %s, but must be finite and not negative", flag.Name, text))
		}
	})
	return problems
}
