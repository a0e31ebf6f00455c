package scheduler

import "github.com/glovebox/glovebox/services/internal/addresses"

func (s *Scheduler) installation() *addresses.Installation {
	return &addresses.Installation{Operator: s.config.Addresses, Pool: s.pool, Others: []string{s.redis.Options().Addr}}
}
