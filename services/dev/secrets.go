package dev

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/glovebox/glovebox/services/internal/durable"
)

// secrets is what a first start makes up and later starts must know.
type secrets struct {
	HostID           string    `json:"host_id"`
	PostgresPassword string    `json:"postgres_password"`
	ServicesPassword string    `json:"services_password"`
	APIKey           storedKey `json:"api_key"`
	AdminKey         storedKey `json:"admin_key"`
}

type storedKey struct {
	ID  string `json:"id"`
	Key string `json:"key"`
}

func loadSecrets(f *folder) (*secrets, error) {
	encoded, err := os.ReadFile(f.path(secretsFile))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(f.path(postgresDir)); err == nil {
			return nil, fmt.Errorf("%s is missing, and the database cannot be opened without it: restore it, or choose another --data-dir", f.path(secretsFile))
		}
		fresh := &secrets{PostgresPassword: rand.Text(), ServicesPassword: rand.Text()}
		return fresh, fresh.save(f)
	} else if err != nil {
		return nil, err
	}
	var stored secrets
	if json.Unmarshal(encoded, &stored) != nil || stored.PostgresPassword == "" {
		return nil, fmt.Errorf("%s is damaged: restore it, or choose another --data-dir", f.path(secretsFile))
	}
	return &stored, nil
}

func (s *secrets) save(f *folder) error {
	encoded, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(f.path(secretsFile), append(encoded, '\n'))
}
