package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// parsed is a flag that a function reads. The API leaves out what is zero, so most of these refuse it.
type parsed struct {
	kind  string
	parse func(text string) error
}

func (p parsed) Set(text string) error { return p.parse(text) }
func (p parsed) String() string        { return "" }
func (p parsed) Type() string          { return p.kind }

func count(into *int) pflag.Value {
	return parsed{"number", func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < 1 {
			return errors.New("give a whole number from 1")
		}
		return nil
	}}
}

func word[Word ~string](into *Word) pflag.Value {
	return parsed{"string", func(text string) error {
		if *into = Word(text); text == "" {
			return errors.New("it is empty")
		}
		return nil
	}}
}

// words collects a flag that is repeated, or whose values are joined by commas.
func words[Word ~string](into *[]Word) pflag.Value {
	return parsed{"strings", func(text string) error {
		for part := range strings.SplitSeq(text, ",") {
			if part = strings.TrimSpace(part); part == "" {
				return errors.New("it has an empty value")
			}
			*into = append(*into, Word(part))
		}
		return nil
	}}
}

func pairs[Pairs ~map[string]string](into *Pairs) pflag.Value {
	return parsed{"key=value", func(text string) error {
		key, value, found := strings.Cut(text, "=")
		if !found || key == "" {
			return errors.New("write key=value")
		}
		if *into == nil {
			*into = Pairs{}
		}
		(*into)[key] = value
		return nil
	}}
}

func parseDuration(text string) (time.Duration, error) {
	unit := time.Second
	number, inDays := strings.CutSuffix(text, "d")
	if inDays {
		unit = 24 * time.Hour
	}
	duration, err := time.ParseDuration(text)
	if units, numberErr := strconv.ParseInt(number, 10, 64); numberErr == nil && units > 0 && units < math.MaxInt64/int64(unit) {
		duration, err = time.Duration(units)*unit, nil
	}
	if err != nil || duration < time.Second || duration%time.Second != 0 {
		return 0, errors.New("give whole seconds, like 90, 15m, 1h30m or 7d")
	}
	return duration, nil
}

func seconds(into *int) pflag.Value {
	return parsed{"duration", func(text string) error {
		duration, err := parseDuration(text)
		*into = int(duration / time.Second)
		return err
	}}
}

// moment is a time, or a duration from now in the given direction.
func moment(into *time.Time, direction int64) pflag.Value {
	return parsed{"time", func(text string) (err error) {
		if duration, err := parseDuration(text); err == nil {
			*into = time.Now().Add(time.Duration(direction * int64(duration)))
			return nil
		}
		for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
			if *into, err = time.ParseInLocation(layout, text, time.Local); err == nil {
				return nil
			}
		}
		return errors.New("write it like 2h, 2026-01-31 or 2026-01-31T12:00:00Z")
	}}
}

func mebibytes(into *int) pflag.Value {
	return parsed{"size", func(text string) error {
		number := strings.TrimRight(text, "MGiBmgb")
		factor := map[string]int{"": 1, "m": 1, "mb": 1, "mib": 1, "g": 1024, "gb": 1024, "gib": 1024}[strings.ToLower(text[len(number):])]
		size, err := strconv.ParseInt(number, 10, 32)
		if *into = int(size) * factor; err != nil || *into < 1 {
			return errors.New("give MiB, like 512, or GiB, like 2G")
		}
		return nil
	}}
}

// description is text that may be set to nothing.
func description(into **string) pflag.Value {
	return parsed{"string", func(text string) error {
		*into = &text
		return nil
	}}
}
