// Package keyring encrypts what Postgres must hold but never reveal, under keys that only the operator has.
//
// Each value has a data key of its own, which the operator's key wraps. So rotation rewraps that alone, and needs to
// know nothing of a value or its associated data. Give a column the SQL type sealed, and rotation finds it.
package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/glovebox/glovebox/services/internal/textfile"
)

// A sealed value is its format's version, the key's id, the wrapped data key, and the encrypted value. Both
// encryptions are AES-256-GCM.
const (
	formatVersion = 1
	keyBytes      = 32
	idBytes       = 8
	headerBytes   = 1 + idBytes
	nonceAndTag   = 12 + 16
	envelopeBytes = headerBytes + keyBytes + nonceAndTag
)

var (
	// ErrMissingKey means that a value was sealed under a key that the keyring lacks.
	ErrMissingKey = errors.New("an encryption key is missing")
	// ErrDamaged means that a value was changed, or belongs elsewhere.
	ErrDamaged = errors.New("a sealed value is damaged, or was moved from another row")
)

type key struct {
	header []byte
	cipher cipher.AEAD
}

// Keyring seals with its first key, and opens with any.
type Keyring struct{ keys []key }

// NewKey returns a random key, as Parse reads it.
func NewKey() string { return hex.EncodeToString(randomKey()) }

// Random returns a keyring whose key is kept nowhere, for tests.
func Random() *Keyring { return &Keyring{keys: []key{keyOf(randomKey())}} }

// Parse reads keys of 64 hex digits, apart by commas or white space. A # begins a comment.
func Parse(text string) (*Keyring, error) {
	ring := &Keyring{}
	for line := range strings.Lines(textfile.Decode([]byte(text))) {
		line, _, _ = strings.Cut(line, "#")
		for _, word := range strings.FieldsFunc(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			material, err := hex.DecodeString(word)
			if err != nil || len(material) != keyBytes {
				return nil, fmt.Errorf("encryption key %d is not 64 hex digits; make one with `gloveboxd encryption new-key`",
					len(ring.keys)+1)
			}
			ring.keys = append(ring.keys, keyOf(material))
		}
	}
	if len(ring.keys) == 0 {
		return nil, errors.New("there is no encryption key; make one with `gloveboxd encryption new-key`")
	}
	return ring, nil
}

// IDs names the keys in their order. An id tells nothing of its key.
func (k *Keyring) IDs() []string {
	ids := make([]string, len(k.keys))
	for i, key := range k.keys {
		ids[i] = idOf(key.header)
	}
	return ids
}

// Seal encrypts a value. place says where it belongs, such as a table, a tenant and a row, and Open must say the same.
func (k *Keyring) Seal(value []byte, place ...string) []byte {
	dataKey := randomKey()
	return newCipher(dataKey).Seal(k.wrap(dataKey), nil, value, associatedData(place))
}

// Open decrypts what Seal returned.
func (k *Keyring) Open(sealed []byte, place ...string) ([]byte, error) {
	dataKey, err := k.unwrap(sealed)
	if err != nil {
		return nil, err
	}
	value, err := newCipher(dataKey).Open(nil, nil, sealed[envelopeBytes:], associatedData(place))
	if err != nil {
		return nil, ErrDamaged
	}
	return value, nil
}

// reseal returns the same value under the first key.
func (k *Keyring) reseal(sealed []byte) ([]byte, error) {
	dataKey, err := k.unwrap(sealed)
	if err != nil {
		return nil, err
	}
	return append(k.wrap(dataKey), sealed[envelopeBytes:]...), nil
}

func (k *Keyring) wrap(dataKey []byte) []byte {
	first := k.keys[0]
	return first.cipher.Seal(slices.Clone(first.header), nil, dataKey, first.header)
}

func (k *Keyring) unwrap(sealed []byte) ([]byte, error) {
	if len(sealed) < envelopeBytes {
		return nil, ErrDamaged
	}
	if sealed[0] != formatVersion {
		return nil, fmt.Errorf("a sealed value has the format %d, which this version cannot read; upgrade gloveboxd", sealed[0])
	}
	header := sealed[:headerBytes]
	i := slices.IndexFunc(k.keys, func(key key) bool { return bytes.Equal(key.header, header) })
	if i < 0 {
		return nil, k.missing(idOf(header))
	}
	dataKey, err := k.keys[i].cipher.Open(nil, nil, sealed[headerBytes:envelopeBytes], header)
	if err != nil {
		return nil, ErrDamaged
	}
	return dataKey, nil
}

func (k *Keyring) missing(id string) error {
	return fmt.Errorf("%w: the database holds values under the key %s, but this service has only %s; add that key to its encryption keys",
		ErrMissingKey, id, strings.Join(k.IDs(), ", "))
}

func keyOf(material []byte) key {
	sum := sha256.Sum256(append([]byte("glovebox key id\x00"), material...))
	return key{header: append([]byte{formatVersion}, sum[:idBytes]...), cipher: newCipher(material)}
}

func idOf(header []byte) string { return hex.EncodeToString(header[1:headerBytes]) }

func randomKey() []byte {
	material := make([]byte, keyBytes)
	_, _ = rand.Read(material) // It never fails.
	return material
}

func newCipher(material []byte) cipher.AEAD {
	block, _ := aes.NewCipher(material) // Both fail only for a key of another length.
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

func associatedData(place []string) []byte {
	var data []byte
	for _, part := range place {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	return data
}
