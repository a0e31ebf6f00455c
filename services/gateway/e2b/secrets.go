package e2b

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	secretIDPrefix    = "sec_"
	secretAliasPrefix = "v2."

	maxSecretMetadata      = 32
	maxSecretMetadataBytes = 8192
)

var (
	secretName = regexp.MustCompile(`^[a-z0-9_-]{1,128}$`)
	nativeName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

var secretRoutes = []route{
	{patterns: "POST /secrets", serve: (*call).createSecret,
		scope: auth.SecretsWrite, action: "secret.create", status: http.StatusCreated},
	{patterns: "GET /secrets", serve: (*call).listSecrets, query: "limit nextToken",
		scope: auth.SecretsRead, action: "secret.list", recorded: asRead, status: http.StatusOK},
	{patterns: "GET /secrets/{secret}", serve: (*call).getSecret, query: "includePlaceholder",
		scope: auth.SecretsRead, action: "secret.get", recorded: asRead, status: http.StatusOK},
	{patterns: "POST /secrets/{secret}", serve: (*call).updateSecret,
		scope: auth.SecretsWrite, action: "secret.update", status: http.StatusOK},
	{patterns: "DELETE /secrets/{secret}", serve: (*call).deleteSecret,
		scope: auth.SecretsWrite, action: "secret.delete", status: http.StatusNoContent},
}

type secret struct {
	SecretID       string            `json:"secretID"`
	Name           string            `json:"name"`
	CurrentVersion int64             `json:"currentVersion"`
	Metadata       map[string]string `json:"metadata"`
	CreatedAt      time.Time         `json:"createdAt"`
	UpdatedAt      time.Time         `json:"updatedAt"`
	Randomized     bool              `json:"randomizedPlaceholder"`
	Placeholder    string            `json:"placeholder,omitempty"`
}

func (c *call) secretOf(row db.ListE2BSecretsRow) secret {
	shown := secret{
		SecretID: secretIDPrefix + row.ID, Name: row.Name, CurrentVersion: row.Version, Metadata: fromBase64(row.Metadata),
		CreatedAt: row.CreatedAt.UTC(), UpdatedAt: row.UpdatedAt.UTC(), Randomized: row.Alias != nil,
	}
	if c.Who.Require(auth.SecretsWrite) == nil {
		shown.Placeholder = "${e2b.secrets." + *cmp.Or(row.Alias, &row.Name) + "}"
	}
	return shown
}

// findSecret takes an id, a name or an alias.
func (c *call) findSecret(wanted string) (db.ListE2BSecretsRow, error) {
	var rows []db.ListE2BSecretsRow
	var err error
	if wanted != "" && storable(wanted) {
		rows, err = c.queries.ListE2BSecrets(c.ctx(), db.ListE2BSecretsParams{TenantID: c.Who.TenantID, Wanted: wanted, RowLimit: 1})
	}
	if len(rows) == 0 {
		return db.ListE2BSecretsRow{}, cmp.Or(err, notFound("secret", wanted))
	}
	return rows[0], nil
}

// nativeSecretName returns a variable's name that no other secret's name leads to.
func nativeSecretName(name string) string {
	if nativeName.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return "E2B_" + strings.ReplaceAll(name[:min(len(name), 100)], "-", "_") + "_" + hex.EncodeToString(sum[:6])
}

func checkSecretMetadata(metadata map[string]string) error {
	var size int
	for key, value := range metadata {
		size += len(key) + len(value)
	}
	if len(metadata) > maxSecretMetadata || size > maxSecretMetadataBytes {
		return invalid("metadata takes up to %d entries and %d bytes", maxSecretMetadata, maxSecretMetadataBytes)
	}
	return nil
}

func (c *call) createSecret() (any, error) {
	var asked struct {
		Name       string            `json:"name"`
		Value      string            `json:"value"`
		Metadata   map[string]string `json:"metadata"`
		Randomized bool              `json:"randomizedPlaceholder"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	kept := db.PutE2BSecretParams{Name: strings.ToLower(asked.Name), Metadata: toBase64(asked.Metadata)}
	if !secretName.MatchString(kept.Name) || strings.HasPrefix(kept.Name, secretIDPrefix) {
		return nil, invalid("a secret's name has 1 to 128 letters, digits, _ and -, and does not begin with %s", secretIDPrefix)
	} else if err := checkSecretMetadata(asked.Metadata); err != nil {
		return nil, err
	}
	if asked.Randomized {
		kept.Alias = new(secretAliasPrefix + ids.New() + ids.New())
	}
	id, err := c.storeSecret(kept, asked.Value)
	if err != nil {
		return nil, err
	}
	row, err := c.findSecret(secretIDPrefix + id)
	return c.secretOf(row), err
}

// storeSecret makes a native secret and its row of E2B's, and leaves neither without the other.
func (c *call) storeSecret(kept db.PutE2BSecretParams, value string) (id string, err error) {
	name := nativeSecretName(kept.Name)
	earlier, err := c.findSecret(name)
	if err != nil && !problem.Is(err, problem.NotFound) {
		return "", err
	}
	var made api.Secret
	err = c.api.Call(http.MethodPost, "/v1/secrets", object{"name": name, "value": value, "hosts": []string{}, "unbound": true}, &made)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx()), undoTimeout)
	defer cancel()
	switch {
	case err == nil:
		kept.SecretID = made.ID
		if err = c.queries.PutE2BSecret(ctx, kept); err != nil {
			_ = localapi.Client{API: c.API, Outer: c.r.WithContext(ctx)}.Call(http.MethodDelete, "/v1/secrets/"+made.ID, nil, nil)
		}
	case problem.Is(err, problem.AlreadyExists):
		err = problem.New(problem.AlreadyExists, "a secret named %s exists; update that one, or choose another name", kept.Name)
	case !isRefusal(err) && earlier.NativeName != name:
		// It may have been stored, and only its delivery to the hosts have failed.
		err = errors.Join(err, c.queries.AdoptE2BSecret(ctx, db.AdoptE2BSecretParams{
			TenantID: c.Who.TenantID, NativeName: name, Name: kept.Name, Metadata: kept.Metadata, Alias: kept.Alias,
		}))
	}
	return made.ID, err
}

func (c *call) listSecrets() (any, error) {
	request, err := c.page()
	if err != nil {
		return nil, err
	}
	page, err := ops.ReadPage(c.ctx(), request, func(cursorTime time.Time, cursorID string, limit int32) ([]db.ListE2BSecretsRow, error) {
		return c.queries.ListE2BSecrets(c.ctx(), db.ListE2BSecretsParams{
			TenantID: c.Who.TenantID, CursorTime: cursorTime, CursorID: cursorID, RowLimit: limit,
		})
	}, func(row db.ListE2BSecretsRow) (time.Time, string) { return row.CreatedAt, row.ID })
	return paged(c, page, c.secretOf), err
}

func (c *call) getSecret() (any, error) {
	row, err := c.findSecret(c.r.PathValue("secret"))
	shown := c.secretOf(row)
	switch include := c.query.Get("includePlaceholder"); include {
	case "true":
		err = cmp.Or(c.Who.Require(auth.SecretsWrite), err)
	case "false":
		shown.Placeholder = ""
	case "":
	default:
		err = invalid("includePlaceholder is %.40q; give true or false", include)
	}
	c.details["secret"] = row.ID
	return shown, err
}

func (c *call) updateSecret() (any, error) {
	var asked struct {
		Value    string            `json:"value"`
		Metadata map[string]string `json:"metadata"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, err := c.findSecret(c.r.PathValue("secret"))
	if err := cmp.Or(err, checkSecretMetadata(asked.Metadata)); err != nil {
		return nil, err
	}
	err = c.api.Call(http.MethodPatch, "/v1/secrets/"+row.ID, object{"value": asked.Value}, nil)
	if err == nil && asked.Metadata != nil {
		err = c.queries.PutE2BSecret(c.ctx(), db.PutE2BSecretParams{SecretID: row.ID, Name: row.Name, Metadata: toBase64(asked.Metadata)})
	}
	if err == nil {
		row, err = c.findSecret(secretIDPrefix + row.ID)
	}
	shown := c.secretOf(row)
	shown.Placeholder = ""
	return shown, err
}

func (c *call) deleteSecret() (any, error) {
	row, err := c.findSecret(c.r.PathValue("secret"))
	if err != nil {
		return nil, err
	}
	return nil, c.api.Call(http.MethodDelete, "/v1/secrets/"+row.ID, nil, nil)
}
