package imageimport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/glovebox/glovebox/services/internal/decompress"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const maxForeignURLs = 4

var manifestTypes = strings.Join([]string{
	string(types.OCIImageIndex), string(types.OCIManifestSchema1), string(types.DockerManifestList), string(types.DockerManifestSchema2),
}, ", ")

// Credential signs in to one registry.
type Credential struct {
	// Registry is a host, with its port if names have one. Empty means the registry of unqualified names.
	Registry string `json:"registry"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// Parse reads an image's name.
func (r Registries) Parse(reference string) (name.Reference, error) {
	parsed, err := name.ParseReference(reference, r.options()...)
	if err != nil {
		return nil, invalid("%.200q is not the name of an image; write it like registry.example.com/team/app:1.0", reference)
	}
	if r.allowsHTTP(parsed.Context().RegistryStr()) {
		return name.ParseReference(reference, append(r.options(), name.Insecure)...)
	}
	return parsed, nil
}

func (r Registries) options() []name.Option {
	if r.Default == "" {
		return nil
	}
	return []name.Option{name.WithDefaultRegistry(r.Default)}
}

// Pull imports an image from its registry. It uses no credential but those given, and each only at its own registry.
func (i Importer) Pull(ctx context.Context, registries Registries, reference string, credentials []Credential) (imagestore.Image, error) {
	parsed, err := registries.Parse(reference)
	if err != nil {
		return imagestore.Image{}, err
	}
	_, _ = fmt.Fprintf(i.Log, "Pulling %s\n", parsed.Name())
	from := &repository{name: parsed.Context()}
	signIn := authn.Anonymous
	for _, credential := range credentials {
		if registry, err := name.NewRegistry(credential.Registry, registries.options()...); err == nil && registry.Name() == from.name.RegistryStr() {
			signIn = &authn.Basic{Username: credential.Username, Password: credential.Password}
		}
	}
	guarded := registries.transport()
	defer guarded.inner.CloseIdleConnections()
	retrying := transport.NewRetry(guarded, transport.WithRetryStatusCodes(http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout))
	signedIn, err := transport.NewWithContext(ctx, from.name.Registry, signIn, retrying, []string{from.name.Scope(transport.PullScope)})
	if err != nil {
		return imagestore.Image{}, from.explain(err)
	}
	from.client, from.foreign = &http.Client{Transport: signedIn}, &http.Client{Transport: retrying}

	open := opener(func() (io.ReadCloser, error) {
		return from.get(ctx, from.client, from.url("manifests", parsed.Identifier()))
	})
	if digest, err := v1.NewHash(parsed.Identifier()); err == nil {
		open = verified(digest, open)
	}
	var top document
	if err := readDocument("manifest", &top, open); err != nil {
		return imagestore.Image{}, err
	}
	return i.follow(ctx, from, top)
}

type repository struct {
	name name.Repository
	// foreign carries no credential.
	client, foreign *http.Client
}

func (r *repository) url(kind, id string) string {
	address := url.URL{Scheme: "https", Host: r.name.RegistryStr(), Path: "/v2/" + r.name.RepositoryStr() + "/" + kind + "/" + id}
	return address.String()
}

func (r *repository) openManifest(ctx context.Context, digest v1.Hash) (io.ReadCloser, error) {
	return r.get(ctx, r.client, r.url("manifests", digest.String()))
}

func (r *repository) openBlob(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
	contents, err := r.get(ctx, r.client, r.url("blobs", blob.Digest.String()))
	for _, address := range blob.URLs[:min(len(blob.URLs), maxForeignURLs)] {
		if err != nil {
			contents, err = r.get(ctx, r.foreign, address)
		}
	}
	return contents, err
}

func (r *repository) get(ctx context.Context, client *http.Client, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, r.explain(err)
	}
	request.Header.Set("Accept", manifestTypes+", */*;q=0.1")
	response, err := client.Do(request)
	if err != nil {
		return nil, r.explain(err)
	}
	if err := transport.CheckError(response, http.StatusOK); err != nil {
		_ = response.Body.Close() // The answer is of no more use.
		return nil, r.explain(err)
	}
	return struct {
		io.Reader
		io.Closer
	}{decompress.Explained(response.Body, damaged), response.Body}, nil
}

func (r *repository) explain(err error) error {
	if refusal, shown := problem.As(err); shown {
		return refusal
	}
	var status int
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		status = answer.StatusCode
	}
	switch status {
	case 0:
		return problem.New(problem.Unavailable, "the registry %s cannot be read: %.500s", r.name.RegistryStr(), withoutAddresses(err))
	case http.StatusUnauthorized, http.StatusForbidden:
		return problem.New(problem.Forbidden, "the registry refuses access to %s; check the name, and give credentials that may pull it", r.name)
	case http.StatusNotFound:
		return problem.New(problem.NotFound, "the registry has no such image in %s, or lacks a part of it; check the name and the tag", r.name)
	default:
		return problem.New(problem.Unavailable, "the registry %s answers with status %d; try again later", r.name.RegistryStr(), status)
	}
}
