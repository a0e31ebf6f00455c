// Package fuzzseed gives a fuzz target inputs for a plain `go test`: its seeds, and mutations of them that are the
// same on every run. `make fuzz` does the open-ended search.
package fuzzseed

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
)

const mutations = 300

// boundaries are the numbers at which parsers go wrong, in binary and as text, and what usually separates fields.
var boundaries = []string{
	"\x00", "\x7f", "\x80", "\xff", "\xff\xff", "\x00\x00\x00\x00", "\x7f\xff\xff\xff", "\xff\xff\xff\x7f",
	"\xff\xff\xff\xff", "\xff\xff\xff\xff\xff\xff\xff\xff",
	"0", "-1", "256", "65536", "2147483648", "4294967296", "9223372036854775807", "18446744073709551616", "1e999",
	"\n", " ", "\"", "'", "\\", "/", "../", ":", ",", "*", "null",
}

// Add adds the seeds, and mutations of them, to a target whose one argument has their type.
func Add[T []byte | string](f *testing.F, seeds ...T) {
	f.Helper()
	if len(seeds) == 0 {
		f.Fatal("fuzzseed.Add needs a seed")
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	if searching := flag.Lookup("test.fuzz"); searching != nil && searching.Value.String() != "" {
		return // The fuzzer makes better mutations.
	}
	for _, mutant := range mutants(seeds) {
		f.Add(mutant)
	}
}

func mutants[T []byte | string](seeds []T) []T {
	random := rand.New(rand.NewPCG(1, 2))
	made := make([]T, mutations)
	for i := range made {
		data := []byte(seeds[i%len(seeds)])
		for range 1 + random.IntN(3) {
			data = mutate(random, data, []byte(seeds[random.IntN(len(seeds))]))
		}
		made[i] = T(data)
	}
	return made
}

// mutate returns a changed copy of data, which may take a piece of other.
func mutate(random *rand.Rand, data, other []byte) []byte {
	before, piece, after := split(random, data)
	boundary := []byte(boundaries[random.IntN(len(boundaries))])
	switch random.IntN(7) {
	case 0: // Flip a bit.
		if piece = slices.Clone(piece); len(piece) > 0 {
			piece[0] ^= 1 << random.IntN(8)
		}
	case 1: // Cut the end off.
		piece, after = nil, nil
	case 2: // Cut a piece out.
		piece = nil
	case 3: // Repeat it.
		piece = bytes.Repeat(piece, 2+random.IntN(8))
	case 4: // Splice.
		_, piece, _ = split(random, other)
	case 5: // Insert a boundary.
		piece = slices.Concat(boundary, piece)
	case 6: // Write one over what is there, so that later offsets stay.
		piece, after = boundary, data[min(len(before)+len(boundary), len(data)):]
	}
	return slices.Concat(before, piece, after)
}

// split cuts data around a short piece, which is empty only if data is.
func split(random *rand.Rand, data []byte) (before, piece, after []byte) {
	if len(data) == 0 {
		return nil, nil, nil
	}
	start := random.IntN(len(data))
	end := min(start+1+random.IntN(16), len(data))
	return data[:start], data[start:end], data[end:]
}
