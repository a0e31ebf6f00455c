package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/glovebox/glovebox/services/internal/membership"
)

// enter joins the installation if need be, and puts the host's own credentials into the config's URLs.
func enter(ctx context.Context, config *Config) (*membership.Host, error) {
	host, err := membership.OpenHost(cmp.Or(config.IdentityDir, filepath.Join(config.DataDir, "identity")))
	if err != nil {
		return nil, err
	}
	if err := host.Enter(ctx, config.contact()); err != nil {
		return nil, err
	}
	if config.DatabaseURL, err = host.DatabaseURL(config.DatabaseURL); err != nil {
		return nil, err
	}
	config.RedisURL, err = host.RedisURL(config.RedisURL)
	return host, err
}

func (c *Config) contact() membership.Contact {
	return membership.Contact{Schedulers: c.Schedulers, Token: func() (string, error) {
		if c.JoinToken != "" || c.JoinTokenFile == "" {
			return c.JoinToken, nil
		}
		text, err := os.ReadFile(c.JoinTokenFile)
		if err != nil {
			return "", fmt.Errorf("read the join token: %w", err)
		}
		return string(text), nil
	}}
}
