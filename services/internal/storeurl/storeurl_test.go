package storeurl_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/telemetry"
)

func TestARefusedURLDoesNotShowItsPassword(t *testing.T) {
	for scheme, open := range map[string]func(string) error{
		"redis": func(address string) error {
			_, err := telemetry.NewRedis(address)
			return err
		},
		"postgres": func(address string) error {
			_, err := database.New(t.Context(), address)
			return err
		},
	} {
		for _, password := range []string{"hunter/hunter", "hunter%hunter", "hunter?hunter", "hunter#hunter", "hunter hunter", "12/hunter"} {
			err := open(scheme + "://user:" + password + "@127.0.0.1/0?sslmode=odd")
			require.ErrorContains(t, err, "percent-encode", password)
			require.NotContains(t, err.Error(), "hunter")
		}
		require.ErrorContains(t, open(scheme+"://user:hunter@127.0.0.1/0?sslmode=odd"), "sslmode")
	}
}
