package fuzzseed

import (
	"slices"
	"testing"
)

func TestMutantsRepeatAndVary(t *testing.T) {
	const seed = `{"name": "example.com", "port": 443}`
	seeds := [][]byte{[]byte(seed), nil}
	var first []string
	for _, mutant := range mutants(seeds) {
		first = append(first, string(mutant))
	}
	if string(seeds[0]) != seed {
		t.Errorf("the seed became %q", seeds[0])
	}
	if !slices.Equal(first, mutants([]string{seed, ""})) {
		t.Error("a second run gave other mutants")
	}
	slices.Sort(first)
	if distinct := len(slices.Compact(first)); distinct < mutations/2 {
		t.Errorf("only %d of %d mutants differ", distinct, mutations)
	}
}
