package dev

import (
	"errors"
	"io/fs"
	"os"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/keyring"
)

const encryptionKeysFile = "encryption-keys"

// ensureEncryptionKey makes the key for secrets at rest. If the database needs another, the services say so.
func ensureEncryptionKey(f *folder) error {
	_, err := os.Stat(f.path(encryptionKeysFile))
	if errors.Is(err, fs.ErrNotExist) {
		return durable.WriteFile(f.path(encryptionKeysFile), []byte(keyring.NewKey()+"\n"))
	}
	return err
}
