package dev

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/glovebox/glovebox/services/internal/membership"
)

// openHost makes the agent's key, from which its id follows.
func (s *stack) openHost() (err error) {
	if s.host, err = membership.OpenHost(s.folder.path(identityDir)); err != nil {
		return err
	}
	if s.secrets.HostID != "" && s.secrets.HostID != s.host.ID {
		return fmt.Errorf("%s is not that of host %s, which has the sandboxes: restore it, or choose another --data-dir",
			s.folder.path(identityDir), s.secrets.HostID)
	}
	s.secrets.HostID = s.host.ID
	return s.secrets.save(s.folder)
}

// readmitHost takes back a host that an admin has removed, since no other can join a local stack.
func (s *stack) readmitHost(ctx context.Context) error {
	removed, err := membership.Readmit(ctx, s.pool, s.host.ID)
	if removed {
		s.console.say("Host %s was removed. It is this stack's only one, so it joins again", s.host.ID)
	}
	return err
}

// joinToken returns "" if the agent needs none.
func (s *stack) joinToken(ctx context.Context) (string, error) {
	if time.Until(s.host.Expiry()) > startTimeout {
		return "", nil
	}
	token := membership.NewToken(s.authority)
	return token.Text(), membership.StoreToken(ctx, s.pool, token, "dev", 1, startTimeout)
}

func withoutUser(address string) string {
	parsed, _ := url.Parse(address) // Package localdb wrote it.
	parsed.User = nil
	return parsed.String()
}
