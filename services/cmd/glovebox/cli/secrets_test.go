package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePromptGivesAValueWholeOrNotAtAll(t *testing.T) {
	longest := strings.Repeat("é", promptCharacters-1)
	value, err := askHidden(strings.NewReader(longest+"\r"), io.Discard, "")
	assert.NoError(t, err)
	assert.Equal(t, longest, value)

	_, err = askHidden(strings.NewReader(longest+"more\r"), io.Discard, "")
	assert.ErrorContains(t, err, "pipe a longer value in")
}
