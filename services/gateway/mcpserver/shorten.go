package mcpserver

import (
	"fmt"
	"strings"
)

const (
	// One answer stays near 10,000 tokens.
	maxTextBytes  = 16_000
	maxAsideBytes = 6000

	maxImages = 4
	// maxImageBytes is 5 MB in base64, the most that common models take.
	maxImageBytes = 3_750_000
)

// shortener cuts texts to a size that suits a model, and remembers whether it had to.
type shortener struct{ cut bool }

// fit keeps the start and the end of a text, where the command and its failure tend to be.
func (s *shortener) fit(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	s.cut = true
	head, tail := strings.ToValidUTF8(text[:limit/2], ""), strings.ToValidUTF8(text[len(text)-limit/2:], "")
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", head, len(text)-len(head)-len(tail), tail)
}

// note says what was cut, here or before, and how to get it.
func (s *shortener) note(droppedBefore bool, remedy string) string {
	switch {
	case droppedBefore:
		return "The output was cut, and was so long that its end was not kept either. " + remedy
	case s.cut:
		return "The output was cut. " + remedy
	default:
		return ""
	}
}
