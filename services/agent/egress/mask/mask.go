// Package mask hides secrets in what an upstream answers.
//
// It overwrites a secret with as many asterisks, so lengths and framing stay right. It knows the forms in which servers
// commonly echo a value; it cannot know one that a server was told to scramble.
package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// minEncodedBytes keeps the encodings of a very short secret from matching by chance.
const minEncodedBytes = 6

// Forms are the ways in which one secret may be written.
type Forms struct {
	patterns [][]byte
}

// FormsOf returns a value as it is, in base64 at any offset and in hex, each also escaped for a URL, JSON or HTML,
// and in the one case to which servers fold some headers.
func FormsOf(value string) *Forms {
	encodings := []string{hex.EncodeToString([]byte(value)), strings.ToUpper(hex.EncodeToString([]byte(value)))}
	for offset := range 3 {
		for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			// The characters at either end depend on the neighbouring bytes as well.
			encoded := alphabet.EncodeToString(append(make([]byte, offset), value...))
			if start, end := (offset*8+5)/6, (offset+len(value))*8/6; start < end {
				encodings = append(encodings, encoded[start:end])
			}
		}
	}
	encodings = slices.DeleteFunc(encodings, func(text string) bool { return len(text) < minEncodedBytes })
	texts := []string{strings.ToLower(value), strings.ToUpper(value)}
	for _, text := range append(encodings, value) {
		texts = append(texts, escapes(text)...)
	}
	slices.Sort(texts)
	forms := &Forms{}
	for _, text := range slices.Compact(texts) {
		// A secret of several lines is never sent, and leaving it out lets a stream pass at the end of each line.
		if text != "" && !strings.Contains(text, "\n") {
			forms.patterns = append(forms.patterns, []byte(text))
		}
	}
	return forms
}

var (
	percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)
	nonASCII      = regexp.MustCompile(`[^\x00-\x7f]`)
)

func escapes(text string) []string {
	forms := []string{text, html.EscapeString(text), strings.NewReplacer("&#34;", "&quot;", "&#39;", "&#x27;").Replace(html.EscapeString(text))}
	query := url.QueryEscape(text)
	strict := strings.ReplaceAll(query, "+", "%20")
	for _, escaped := range []string{query, strict, strings.ReplaceAll(strict, "%2F", "/"), url.PathEscape(text), url.QueryEscape(query)} {
		forms = append(forms, escaped, percentEscape.ReplaceAllStringFunc(escaped, strings.ToLower))
	}
	for _, forHTML := range []bool{false, true} {
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(forHTML)
		_ = encoder.Encode(text) // A string always encodes.
		escaped := quoted.String()[1 : quoted.Len()-2]
		ascii := nonASCII.ReplaceAllStringFunc(escaped, func(character string) (units string) {
			for _, unit := range utf16.Encode([]rune(character)) {
				units += fmt.Sprintf(`\u%04x`, unit)
			}
			return units
		})
		for _, form := range []string{escaped, ascii} {
			forms = append(forms, form, strings.ReplaceAll(form, "/", `\/`), strings.ReplaceAll(form, "+", `\u002B`), strings.ReplaceAll(form, "=", `\u003d`))
		}
	}
	return forms
}

// Masker hides some secrets.
type Masker struct {
	patterns [][]byte
	longest  int
}

// New returns a masker for secrets.
func New(secrets ...*Forms) *Masker {
	m := &Masker{}
	for _, forms := range secrets {
		for _, pattern := range forms.patterns {
			m.patterns, m.longest = append(m.patterns, pattern), max(m.longest, len(pattern))
		}
	}
	return m
}

// String returns text with the secrets hidden.
func (m *Masker) String(text string) string {
	masked := []byte(text)
	m.hide([]byte(text), masked)
	return string(masked)
}

// hide overwrites in masked whatever matches in original, so that secrets which overlap are all found.
func (m *Masker) hide(original, masked []byte) {
	for _, pattern := range m.patterns {
		for from, hidden := 0, 0; ; from++ {
			at := bytes.Index(original[from:], pattern)
			if at < 0 {
				break
			}
			from += at
			for hidden = max(hidden, from); hidden < from+len(pattern); hidden++ {
				masked[hidden] = '*'
			}
		}
	}
}
