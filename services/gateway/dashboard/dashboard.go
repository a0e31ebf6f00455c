// Package dashboard serves the pages that are built from web/. They are the same for everybody, and get all that they
// show from the public API.
package dashboard

import (
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// prefix keeps the pages' addresses apart from those of the APIs on the same listener.
	prefix = "/app/"
	// hashedDir holds the files whose names change with their contents.
	hashedDir = "assets/"
	indexFile = "index.html"
)

// built has the folder app only after `make build`.
//
//go:embed built
var built embed.FS

//go:embed built/unbuilt.html
var unbuiltPage []byte

// Embedded returns the build that this program was compiled with, which may be empty.
func Embedded() fs.FS {
	files, _ := fs.Sub(built, "built/app") // It fails only for a malformed name.
	return files
}

// Dashboard serves one build.
type Dashboard struct {
	files     fs.FS
	publicURL string
	// assets maps a name to a function that loads it once.
	assets sync.Map
}

// New returns a server of files, which must not change. The operator's publicURL may be empty.
func New(files fs.FS, publicURL string) *Dashboard {
	return &Dashboard{files: files, publicURL: publicURL}
}

// Claims reports whether a request is for the dashboard.
func Claims(r *http.Request) bool {
	return r.URL.Path == "/" || r.URL.Path == "/favicon.ico" || strings.HasPrefix(r.URL.Path+"/", prefix)
}

// Serve serves a claimed request. It returns an error only if it has written nothing.
func (d *Dashboard) Serve(w http.ResponseWriter, r *http.Request, _ string) error {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		return problem.New(problem.MethodNotAllowed, "this is a page of the dashboard, which takes only GET; the API is below /v1")
	}
	name, below := strings.CutPrefix(r.URL.Path, prefix)
	switch info, err := fs.Stat(d.files, name); {
	case r.URL.Path == "/favicon.ico":
		http.Redirect(w, r, prefix+"favicon.svg", http.StatusFound)
	case !below:
		http.Redirect(w, r, prefix, http.StatusFound)
	case err == nil && !info.IsDir() && name != indexFile:
		return d.serveAsset(w, r, name)
	case strings.HasPrefix(name, hashedDir):
		return problem.New(problem.NotFound, "this version of the dashboard has no such file; reload the page")
	default:
		return d.servePage(w, r)
	}
	return nil
}

// servePage answers every address with the one page, which finds its way by itself.
func (d *Dashboard) servePage(w http.ResponseWriter, r *http.Request) error {
	page, err := fs.ReadFile(d.files, indexFile)
	if errors.Is(err, fs.ErrNotExist) {
		page = unbuiltPage
	} else if err != nil {
		return err
	}
	confine(w.Header(), r, d.publicURL)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(page) // The client is gone if this fails.
	return nil
}
