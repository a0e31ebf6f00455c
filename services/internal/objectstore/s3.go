package objectstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// DefaultRegion is what services that have no regions expect.
const DefaultRegion = "us-east-1"

type s3 struct {
	client         minio.Core
	bucket, prefix string
}

func openS3(config Config) (Store, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(config.Location, "s3://"), "/")
	if err := s3utils.CheckValidBucketNameStrict(bucket); err != nil {
		return nil, fmt.Errorf("the object store's bucket %q: %w", bucket, err)
	}
	if prefix = strings.TrimSuffix(prefix, "/"); prefix != "" && checkName(prefix) != nil {
		return nil, fmt.Errorf("the object store's prefix %q must be a plain path", prefix)
	}
	endpoint, err := url.Parse(config.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.User != nil || len(endpoint.Path) > 1 {
		return nil, errors.New("the S3 endpoint must be a URL with no user or path, such as https://s3.example.com")
	}
	// A key that comes from a file often ends in a newline.
	access, secret := strings.TrimSpace(config.AccessKey), strings.TrimSpace(config.SecretKey)
	if access == "" || secret == "" {
		return nil, errors.New("an object store in S3 needs an access key and a secret key")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(access, secret, ""), Secure: endpoint.Scheme == "https",
		Region: cmp.Or(config.Region, DefaultRegion), Transport: transport, MaxRetries: tries,
	})
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	return &s3{client: minio.Core{Client: client}, bucket: bucket, prefix: prefix}, nil
}

func (s *s3) key(name string) (string, error) { return path.Join(s.prefix, name), checkName(name) }

func (s *s3) Put(ctx context.Context, name string, contents io.Reader, size int64) error {
	key, err := s.key(name)
	if err != nil {
		return err
	}
	// Every object has checksums of its own, which its readers check.
	_, err = s.client.Client.PutObject(ctx, s.bucket, key, contents, size, minio.PutObjectOptions{DisableContentSha256: true})
	return failed(err)
}

func (s *s3) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	key, err := s.key(name)
	if err != nil {
		return nil, err
	}
	contents, _, _, err := s.client.GetObject(ctx, s.bucket, key, minio.GetObjectOptions{})
	if isMissing(err) {
		return nil, missing(name)
	} else if err != nil {
		return nil, failed(err)
	}
	return body{contents}, nil
}

func (s *s3) Has(ctx context.Context, name string) (bool, error) {
	key, err := s.key(name)
	if err != nil {
		return false, err
	}
	if _, err = s.client.StatObject(ctx, s.bucket, key, minio.StatObjectOptions{}); isMissing(err) {
		return false, nil
	}
	return err == nil, failed(err)
}

func (s *s3) Delete(ctx context.Context, name string) error {
	key, err := s.key(name)
	if err != nil {
		return err
	}
	if err := s.client.RemoveObject(ctx, s.bucket, key, minio.RemoveObjectOptions{}); !isMissing(err) {
		return failed(err)
	}
	return nil
}

func (s *s3) Sign(ctx context.Context, method, name string, lifetime time.Duration) (Link, error) {
	key, err := s.key(name)
	if err != nil {
		return Link{}, err
	}
	signed, err := s.client.Presign(ctx, method, s.bucket, key, lifetime, nil)
	if err != nil {
		return Link{}, err
	}
	return Link{Name: name, URL: signed.String()}, nil
}

func isMissing(err error) bool {
	return err != nil && saysMissing(minio.ToErrorResponse(err).Code)
}

// saysMissing takes a missing bucket for an empty one, since some services make it at the first write.
func saysMissing(code string) bool { return code == minio.NoSuchKey || code == minio.NoSuchBucket }
