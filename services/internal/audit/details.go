package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/glovebox/glovebox/services/internal/runes"
)

const (
	maxFieldBytes  = 256
	maxDetails     = 32
	maxDetailBytes = 16 << 10
	// Once an event's details have taken up detailsBudget, each further one gets maxFieldBytes.
	detailsBudget = 32 << 10
)

// Details are what is particular to an action. They must never hold a secret, nor a sandbox's data.
type Details map[string]any

// encode bounds the details. One that is too long becomes the start of its text, and "truncated" gives the size and
// the hash of the whole. Text that Postgres or JSON cannot hold is also given exactly, under its name with "_base64".
func (d Details) encode() json.RawMessage {
	kept, truncated := Details{}, Details{}
	budget := detailsBudget
	for _, name := range slices.Sorted(maps.Keys(d))[:min(len(d), maxDetails)] {
		text, isText := d[name].(string)
		if !isText {
			text = string(marshal(d[name]))
		}
		limit := min(max(budget, maxFieldBytes), maxDetailBytes)
		part := cut(text, limit)
		budget -= len(part)
		if len(part) < len(text) {
			truncated[name] = Details{"bytes": len(text), "sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
		} else if !isText {
			if kept[name] = json.RawMessage(text); storableJSON(text) != text {
				kept[name+"_base64"] = []byte(text)
			}
			continue
		}
		if kept[name] = runes.Storable(part); kept[name] != part {
			kept[name+"_base64"] = []byte(part)
		}
	}
	if len(truncated) > 0 {
		kept["truncated"] = truncated
	}
	return json.RawMessage(storableJSON(string(marshal(kept))))
}

// escapes matches the start of each escape in JSON. It takes a surrogate pair, half of one and NUL whole.
var escapes = regexp.MustCompile(`(?i)\\(ud[89ab]..\\ud[c-f]..|ud[89a-f]..|u0000|.)`)

// storableJSON replaces NUL and half pairs. Postgres stores them in json, but then fails to read any field of it.
func storableJSON(encoded string) string {
	return escapes.ReplaceAllStringFunc(encoded, func(escape string) string {
		if len(escape) == len(`\u0000`) {
			return "\uFFFD"
		}
		return escape
	})
}

func marshal(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return []byte("null")
	}
	return bytes.ToValidUTF8(bytes.TrimSpace(encoded.Bytes()), []byte("\uFFFD"))
}

// cut shortens text without splitting a character.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > limit-utf8.UTFMax+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

func field(text string) string { return runes.Storable(cut(text, maxFieldBytes)) }
