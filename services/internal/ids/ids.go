// Package ids makes the ids of stored objects: lower-case letters and digits, short enough for a DNS label.
package ids

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strconv"
	"strings"
)

const length = 20

// New returns an id with 100 random bits.
func New() string {
	return strings.ToLower(rand.Text()[:length])
}

// Derive returns the nth id of a secret random seed, so that a repeated request makes the same objects.
func Derive(seed string, n int) string {
	sum := sha256.Sum256([]byte(seed + "/" + strconv.Itoa(n)))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:length])
}

// Valid reports whether id has the form of an id, and so is safe as a file name.
func Valid(id string) bool {
	return id != "" && len(id) <= 40 && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}
