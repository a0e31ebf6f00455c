package rest

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The SDKs resume a cell's stream under the same key, with a later cursor.
func TestHowAnAnswerIsDeliveredIsNoPartOfTheRequest(t *testing.T) {
	assert.Equal(t, "a=1&b=2", askedInQuery(httptest.NewRequest(http.MethodPost, "/?b=2&cursor=7&wait=true&a=1", nil)))
}
