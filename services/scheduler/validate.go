package scheduler

import (
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

func (s *Scheduler) checkTimeout(field string, value uint32) error {
	if limit := seconds(s.config.MaxTimeout); value < 1 || value > limit {
		return problem.New(problem.InvalidRequest, "%s is %d; give a value from 1 to %d", field, value, limit)
	}
	return nil
}

func checkNewID(id string) error {
	if !ids.Valid(id) {
		return problem.New(problem.InvalidRequest, "%q is not an id; use lower-case letters and digits", id)
	}
	return nil
}

func idTaken(id string) error {
	return problem.New(problem.AlreadyExists, "the id %s is taken; make the request again with another", id)
}

// checkText refuses the one character that Postgres cannot store.
func checkText(field, text string) error {
	if strings.ContainsRune(text, 0) {
		return problem.New(problem.InvalidRequest, "%s contains a NUL character; remove it", field)
	}
	return nil
}

// hostLabels checks a host's labels by the rules for those that a sandbox asks for.
func hostLabels(labels map[string]string) (db.Strings, error) {
	const maxLabels, maxName, maxValue = 64, 128, 1024
	if len(labels) > maxLabels {
		return nil, problem.New(problem.InvalidRequest, "the host has %d labels; give it at most %d", len(labels), maxLabels)
	}
	for name, value := range labels {
		if name == "" || strings.Contains(name, "=") || utf8.RuneCountInString(name) > maxName || utf8.RuneCountInString(value) > maxValue {
			return nil, problem.New(problem.InvalidRequest,
				"the host's label %.200q needs a name of 1 to %d characters with no =, and a value of at most %d", name, maxName, maxValue)
		}
	}
	return storableStrings("a label of the host", labels)
}

// checkRuntimes bounds what a host offers, which every scheduler keeps in memory.
func checkRuntimes(runtimes []*schedulerv1.RuntimeOffer) error {
	const maxRuntimes, maxCapabilities, maxBuilds = 16, 32, 256
	if len(runtimes) > maxRuntimes {
		return problem.New(problem.InvalidRequest, "the host offers %d runtimes; offer at most %d", len(runtimes), maxRuntimes)
	}
	named := map[string]bool{}
	for _, runtime := range runtimes {
		name, capabilities, builds := runtime.GetName(), runtime.GetCapabilities(), runtime.GetMemoryBuilds()
		switch {
		case name == "" || named[name]:
			return problem.New(problem.InvalidRequest, "each of the host's runtimes needs a name of its own, which %.200q is not", name)
		case len(capabilities) > maxCapabilities || len(builds) > maxBuilds || runtime.GetMinMemoryMib() > math.MaxInt32:
			return problem.New(problem.InvalidRequest, "the runtime %.200q may have at most %d capabilities and %d builds, and need at most %d MiB",
				name, maxCapabilities, maxBuilds, math.MaxInt32)
		}
		named[name] = true
		for _, text := range slices.Concat([]string{name, runtime.GetIsolation()}, capabilities, builds) {
			if err := checkHostText("description of a runtime", text); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkHostText(what, text string) error {
	if storable(text) != text {
		return problem.New(problem.InvalidRequest, "the host's %s must be text of at most %d bytes, with no NUL", what, maxDetailBytes)
	}
	return nil
}

// storableStrings returns a checked copy of values that is never nil.
func storableStrings(field string, values map[string]string) (db.Strings, error) {
	for name, value := range values {
		if err := checkText(field, name+value); err != nil {
			return nil, err
		}
	}
	copied := db.Strings{}
	maps.Copy(copied, values)
	return copied, nil
}
