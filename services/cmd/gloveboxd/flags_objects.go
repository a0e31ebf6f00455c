package main

import (
	"github.com/spf13/cobra"

	"github.com/glovebox/glovebox/services/internal/objectstore"
)

// addObjectStoreFlags calls use with the settings, before the command runs.
func addObjectStoreFlags(command *cobra.Command, use func(objectstore.Config) error) {
	var config objectstore.Config
	flags := command.Flags()
	flags.StringVar(&config.Location, "object-store", "", "where templates and saved sandboxes are kept: s3://bucket/prefix, or a folder that every service sees")
	flags.StringVar(&config.Endpoint, "s3-endpoint", "", "URL of the S3 service, which the hosts must reach too")
	flags.StringVar(&config.Region, "s3-region", objectstore.DefaultRegion, "region of the bucket")
	flags.StringVar(&config.AccessKey, "s3-access-key", "", "access key for the S3 service")
	flags.StringVar(&config.SecretKey, "s3-secret-key", "", "secret key for the S3 service; prefer the variable")
	command.PreRunE = func(*cobra.Command, []string) error { return use(config) }
}
