// Package versioned reads the JSON files that an agent stores, each of which has a field "version".
package versioned

import (
	"encoding/json"
	"errors"
	"fmt"
)

// NewerError means that a later Glovebox wrote the file, which is therefore not to be taken for damaged.
type NewerError struct{ Version int }

func (e NewerError) Error() string {
	return fmt.Sprintf("it has format %d, which needs a newer Glovebox", e.Version)
}

// IsNewer reports whether err is or wraps a NewerError.
func IsNewer(err error) bool { return errors.As(err, new(NewerError)) }

// Decode is json.Unmarshal for a version from 1 to newest. It reads the version first, since a later format may give any
// other field another type.
func Decode(encoded []byte, newest int, into any) error {
	var header struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(encoded, &header)
	switch {
	case err != nil:
	case header.Version > newest:
		return NewerError{header.Version}
	case header.Version < 1:
		err = errors.New("it has no version")
	default:
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}
