package main

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// contender is one side of a comparison. take returns a sample.
type contender struct {
	name string
	take func() (time.Duration, error)
}

// compare samples the two in turn, changing which goes first, after one round that only warms caches.
func compare(rounds int, wanted target, subject, baseline contender) (result, error) {
	sides := [2]contender{subject, baseline}
	taken := [2]series{{name: subject.name}, {name: baseline.name}}
	for round := range rounds + 1 {
		for turn := range sides {
			side := (round + turn) % 2
			sample, err := sides[side].take()
			if err != nil {
				return result{}, fmt.Errorf("%s: %w", sides[side].name, err)
			}
			if round > 0 {
				taken[side].add(sample)
			}
		}
	}
	return result{subject: taken[0], baseline: taken[1], unit: "ms", target: wanted}, nil
}

func (s *series) add(samples ...time.Duration) {
	for _, sample := range samples {
		s.samples = append(s.samples, sample.Seconds()*1000)
	}
}

func timed(work func() error) (time.Duration, error) {
	started := time.Now()
	err := work()
	return time.Since(started), err
}

// timing makes a contender of work that leaves nothing going on.
func timing(name string, work func() error) contender {
	return contender{name, func() (time.Duration, error) { return timed(work) }}
}

// settling makes a contender of work after which the host has clearing up to do.
func settling(name string, work func() error) contender {
	return contender{name, func() (time.Duration, error) {
		defer time.Sleep(settleTime)
		return timed(work)
	}}
}

// atOnce returns how long after their common start each of count calls ended.
func atOnce(count int, work func(index int) error) ([]time.Duration, error) {
	ends, failures := make([]time.Duration, count), make([]error, count)
	var group sync.WaitGroup
	started := time.Now()
	for index := range count {
		group.Go(func() {
			failures[index] = work(index)
			ends[index] = time.Since(started)
		})
	}
	group.Wait()
	return ends, errors.Join(failures...)
}
