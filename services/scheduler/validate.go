package scheduler

import (
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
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
