package settings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnUnknownRepeatRunsOnlyIfNothingWasForgottenSince(t *testing.T) {
	const tenMinutes = 600_000
	never, early, late := time.Time{}, Now().Add(-time.Hour), Now().Add(-time.Minute)
	assert.NoError(t, (&Settings{Since: late}).AdmitUnknown(0, late), "a first call")
	assert.NoError(t, (&Settings{Since: early}).AdmitUnknown(tenMinutes, early))
	assert.Error(t, (&Settings{Since: late}).AdmitUnknown(tenMinutes, never), "rolled back")
	assert.Error(t, (&Settings{Since: early}).AdmitUnknown(tenMinutes, late), "dropped for room")
}
