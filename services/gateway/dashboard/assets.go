package dashboard

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// contentTypes do not depend on the machine's own table, which may lack them or be wrong.
var contentTypes = map[string]string{
	".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml", ".woff2": "font/woff2",
}

type asset struct {
	plain []byte
	// gzipped is nil if it would save little.
	gzipped []byte
	hash    [sha256.Size]byte
}

func loadAsset(files fs.FS, name string) (*asset, error) {
	plain, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	loaded := &asset{plain: plain, hash: sha256.Sum256(plain)}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(plain) // A buffer takes everything.
	_ = writer.Close()
	if packed.Len() < len(plain)*9/10 {
		loaded.gzipped = packed.Bytes()
	}
	return loaded, nil
}

func (d *Dashboard) serveAsset(w http.ResponseWriter, r *http.Request, name string) error {
	load, _ := d.assets.LoadOrStore(name, sync.OnceValues(func() (*asset, error) { return loadAsset(d.files, name) }))
	loaded, err := load.(func() (*asset, error))()
	if err != nil {
		return err
	}
	header, body, extension := w.Header(), loaded.plain, path.Ext(name)
	header.Set("Content-Type", cmp.Or(contentTypes[extension], mime.TypeByExtension(extension), "application/octet-stream"))
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "no-cache")
	if strings.HasPrefix(name, hashedDir) {
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if loaded.gzipped != nil && acceptsGzip(r) {
		body = loaded.gzipped
		header.Set("Content-Encoding", "gzip")
	}
	header.Set("ETag", fmt.Sprintf(`"%x-%d"`, loaded.hash[:12], len(body)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	return nil
}

func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if coding, parameters, _ := mime.ParseMediaType(offer); coding == "gzip" {
			weight, err := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64)
			return err == nil && weight > 0
		}
	}
	return false
}
