package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"dagjob.dev/dagjob/internal/fault"
)

const (
	// metadataTimeout bounds the wait for an instance role on a machine that has none.
	metadataTimeout = 2 * time.Second
	// anonymousRecheck is how long a client that found no credentials goes on before it looks again.
	anonymousRecheck = time.Minute
)

// anonymousKeys stands for having found no credentials.
var anonymousKeys = credentials.NewStatic("", "", "", credentials.SignatureAnonymous)

// s3Identity finds credentials when they are first needed, so that the search can be cancelled and an
// outage of their service is waited out.
type s3Identity struct {
	transport http.RoundTripper

	mu     sync.Mutex
	source s3Source
	found  time.Time
	// doubted is set once a refusal has led to a second search.
	doubted bool
}

type s3Source struct {
	name string
	keys *credentials.Credentials
}

// find returns credentials that have just been refreshed, if they needed it.
func (id *s3Identity) find(ctx context.Context) (*credentials.Credentials, error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	fetch := &credentials.CredContext{Client: &http.Client{Transport: id.transport}, Context: ctx}
	if id.source.keys == nil || id.source.keys == anonymousKeys && time.Since(id.found) > anonymousRecheck {
		source, err := chooseS3Source(fetch)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		id.source, id.found = source, time.Now()
	}
	switch value, err := id.source.keys.GetWithContext(fetch); {
	case err != nil:
		return nil, noCredentials(id.source.name, err)
	case id.source.keys != anonymousKeys && (value.AccessKeyID == "" || value.SecretAccessKey == ""):
		return nil, fault.Finalf(fault.StorageError, "the S3 credentials from %s lack the key id or the secret", id.source.name)
	}
	return id.source.keys, nil
}

// doubtAnonymity reports whether a refused request should be repeated after another search. That is so
// once, because the instance role may only have been slow to answer.
func (id *s3Identity) doubtAnonymity() bool {
	id.mu.Lock()
	defer id.mu.Unlock()
	if id.source.keys != anonymousKeys {
		return true
	}
	if id.doubted {
		return false
	}
	id.doubted, id.source = true, s3Source{}
	return true
}

func anySet(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return os.Getenv(name) != "" })
}

// chooseS3Source picks the first source that is configured, in the same order as the AWS SDKs. minio's own
// chain would hide that source's failure, and continue anonymously.
func chooseS3Source(fetch *credentials.CredContext) (s3Source, error) {
	switch {
	case anySet("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
		return s3Source{"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", credentials.NewEnvAWS()}, nil
	case anySet("AWS_WEB_IDENTITY_TOKEN_FILE"):
		return s3Source{"AWS_WEB_IDENTITY_TOKEN_FILE", credentials.New(&credentials.IAM{Endpoint: os.Getenv("AWS_ENDPOINT_URL_STS")})}, nil
	}
	profile := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	switch keys, err := profileKeys(profile); {
	case err == nil:
		return s3Source{fmt.Sprintf("the profile %q", profile), keys}, nil
	case anySet("AWS_PROFILE") || !errors.Is(err, errNoProfileKeys):
		return s3Source{}, noCredentials(fmt.Sprintf("the profile %q", profile), err)
	case anySet("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"):
		return s3Source{"the container credentials service", credentials.New(&credentials.IAM{})}, nil
	case !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true"):
		keys := credentials.New(&credentials.IAM{
			Client:   &http.Client{Transport: fetch.Client.Transport, Timeout: metadataTimeout},
			Endpoint: os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
		})
		if _, err := keys.GetWithContext(fetch); err == nil {
			return s3Source{"the instance role", keys}, nil
		}
	}
	return s3Source{keys: anonymousKeys}, nil
}
