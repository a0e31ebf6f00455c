package main

import (
	"crypto/x509"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/gateway"
	"github.com/glovebox/glovebox/services/internal/objectstore"
	"github.com/glovebox/glovebox/services/internal/textfile"
)

func addTemplateFlags(command *cobra.Command, config *gateway.Config) {
	flags, images, builds := command.Flags(), &config.Ops.Images, &config.Builds
	cacheDir := flags.String("cache-dir", "", "this gateway's own folder for copies of templates and uploads, when the object store is S3")
	flags.Int64Var(&images.Store.CacheMiB, "cache-mib", 16<<10, "the most that those copies may take")
	addObjectStoreFlags(command, func(store objectstore.Config) (err error) {
		images.Store, err = images.Store.At(store, *cacheDir)
		return err
	})
	flags.Int64Var(&images.Store.ReserveMiB, "object-store-reserve-mib", 512, "free space in the object store's folder, or in the cache's, that uploads and builds may not use")
	flags.IntVar(&builds.Workers, "build-workers", builds.Workers, "how many template builds this gateway runs at once")
	flags.DurationVar(&builds.Timeout, "build-timeout", builds.Timeout, "timeout of a build that names none")
	flags.DurationVar(&builds.Grace, "reclaim-after", builds.Grace, "how long the object store keeps what nothing uses")
	flags.Int64Var(&images.Limits.Files, "image-max-files", images.Limits.Files, "the most files in an image or an upload")
	flags.Func("image-max-mib", fmt.Sprintf("the most `MiB` that an image or an upload may unpack to (default %d)", images.Limits.Bytes>>20), func(text string) error {
		mib, err := strconv.ParseUint(text, 10, 32)
		images.Limits.Bytes = int64(mib) << 20
		return err
	})
	flags.StringVar(&images.Registries.Default, "default-registry", "", "registry of image names that give none (default: as in Docker)")
	flags.StringSliceVar(&images.Registries.PlainHTTP, "plain-http-registries", nil, "hosts, or hosts and ports, from which images may come without TLS")
	flags.Func("registry-ca-file", "PEM `file` with further authorities for registries' certificates", func(path string) error {
		certificates, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if images.Registries.Roots, err = x509.SystemCertPool(); err == nil && !images.Registries.Roots.AppendCertsFromPEM([]byte(textfile.Decode(certificates))) {
			err = fmt.Errorf("%s holds no certificate in PEM", path)
		}
		return err
	})
}
