package main

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	flagInManual = regexp.MustCompile("`--([a-z0-9-]+)`")
	codeInManual = regexp.MustCompile("`([^`]+)`")
	// literalInManual is a default that is a value, and not a description of one.
	literalInManual = regexp.MustCompile("^(`[^`]+`|[0-9]+)$")
)

// documentedFlags returns the flags of each command in the manual's tables, with the defaults that are given as values.
func documentedFlags(t *testing.T) map[string]map[string]string {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	require.NoError(t, err)
	documented := map[string]map[string]string{}
	add := func(command, flags, defaults string) {
		if documented[command] == nil {
			documented[command] = map[string]string{}
		}
		names, values := flagInManual.FindAllStringSubmatch(flags, -1), strings.Split(defaults, ", ")
		for i, name := range names {
			if documented[command][name[1]] = ""; len(values) == len(names) && literalInManual.MatchString(values[i]) {
				documented[command][name[1]] = strings.Trim(values[i], "`")
			}
		}
	}
	var section string
	for line := range strings.Lines(string(manual)) {
		if heading, found := strings.CutPrefix(line, "## "); found {
			section = strings.ToLower(strings.TrimSpace(heading))
		}
		cells := strings.Split(line, "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case len(cells) < 5 || !strings.Contains(cells[1], "`") || cells[1] == "`gloveboxd`":
		case section == "shared":
			for command := range strings.SplitSeq(strings.Replace(cells[2], "all three", "gateway, scheduler, agent", 1), ", ") {
				add(command, cells[1], cells[3])
			}
		case section == "other commands":
			add(codeInManual.FindStringSubmatch(cells[1])[1], cells[3], "")
		default:
			add(section, cells[1], cells[2])
		}
	}
	return documented
}

func TestTheManualHasEveryFlagAndItsDefault(t *testing.T) {
	documented := documentedFlags(t)
	var commands []string
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		for _, below := range command.Commands() {
			visit(below)
		}
		if command.HasSubCommands() {
			return
		}
		name := strings.TrimPrefix(command.CommandPath(), "gloveboxd ")
		commands = append(commands, name)
		var flags []string
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			flags = append(flags, flag.Name)
			if value := documented[name][flag.Name]; value != "" {
				assertDefault(t, name, flag, value)
			}
		})
		assert.ElementsMatch(t, flags, slices.Collect(maps.Keys(documented[name])), "the flags of %s (A), and those in docs/configuration.md (B)", name)
	}
	visit(rootCommand())
	assert.ElementsMatch(t, commands, slices.Collect(maps.Keys(documented)), "the commands (A), and those in docs/configuration.md (B)")
}

// assertDefault lets the flag read the value, since 1h and 1h0m0s are the same.
func assertDefault(t *testing.T, command string, flag *pflag.Flag, value string) {
	if flag.Value.Type() == "func" {
		assert.Contains(t, flag.Usage, "(default "+value+")", "%s --%s", command, flag.Name)
	} else if assert.NoError(t, flag.Value.Set(value), "%s --%s", command, flag.Name) {
		assert.Equal(t, flag.DefValue, flag.Value.String(), "the default of %s --%s", command, flag.Name)
	}
}
