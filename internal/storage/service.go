package storage

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/storage/bucketurl"
)

// client makes the requests of one cloud's protocol to one bucket. It tries each request once, because
// buckets repeats those that find the service unavailable. Its errors match fs.ErrNotExist, ErrChanged and
// errDenied where those apply, and leave it to the caller to name the path.
type client interface {
	stat(ctx context.Context, key string) (object, error)
	// list returns one page of a listing, and the token of the next page if there is one.
	list(ctx context.Context, request listRequest) (objects []object, next string, err error)
	// get streams the bytes of a version from offset up to end.
	get(ctx context.Context, key, version string, offset, end int64) (io.ReadCloser, error)
	// put writes a whole object. With onlyNew, it returns ErrChanged if the key is taken.
	put(ctx context.Context, key string, data []byte, onlyNew bool) error
	beginUpload(ctx context.Context, key string) (multipart, error)
	// copy returns ErrChanged unless the target has to.version, or is missing if that is empty.
	copy(ctx context.Context, from, to object) error
	// remove returns ErrChanged if version is set and the object has another.
	remove(ctx context.Context, key, version string) error
}

// object is an entry of a bucket.
type object struct {
	key     string
	size    int64
	version string
	// isFolder marks an object that a server with real folders shows for one of them.
	isFolder bool
}

type listRequest struct {
	prefix, token string
	// delimiter is empty, or a slash to have each subfolder listed as one key that ends in a slash.
	delimiter string
	limit     int
}

// multipart is an upload in parts. A call that has failed may be repeated.
type multipart interface {
	// send adds a part, which is not empty. All parts but the last are multiples of firstPartBytes.
	send(ctx context.Context, part []byte, last bool) error
	// finish makes the object visible, if the last part has not.
	finish(ctx context.Context) error
	abort(ctx context.Context)
}

// errDenied is within the error of a request that the credentials do not allow.
var errDenied = errors.New("access is denied")

func denied(cause, advice string) error {
	return fault.Finalf(fault.StorageError, "%w (%s): %s", errDenied, cause, advice)
}

// noCredentials is final, but an operation that met an outage is repeated whatever its error. The cause is
// not wrapped, because a missing token file must not pass for a missing object.
func noCredentials(source string, cause error) error {
	return fault.Finalf(fault.StorageError, "cannot get credentials from %s: %s", source, cause.Error())
}

// service is what differs between the schemes.
type service struct {
	// connect checks the bucket's name and the environment. It sends no request.
	connect               func(bucket string, transport http.RoundTripper) (client, error)
	versionsFollowContent bool
}

var services = map[bucketurl.Scheme]service{
	bucketurl.S3:    {connect: connectS3, versionsFollowContent: true},
	bucketurl.GCS:   {connect: connectGCS},
	bucketurl.Azure: {connect: connectAzure},
	bucketurl.ABFSS: {connect: connectAzure},
}

// environmentPrefixes are how the names of the variables that configure a client begin.
var environmentPrefixes = []string{"AWS_", "AZURE_", "GOOGLE_", "STORAGE_EMULATOR_HOST="}

// shared holds the process's clients, so that tasks share connections and credentials.
var shared struct {
	sync.Mutex
	environment []string
	byScheme    map[bucketurl.Scheme]*buckets
}

func bucketsFromEnvironment(scheme bucketurl.Scheme) (*buckets, error) {
	environment := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return !slices.ContainsFunc(environmentPrefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	shared.Lock()
	defer shared.Unlock()
	if shared.byScheme == nil || !slices.Equal(environment, shared.environment) {
		shared.environment, shared.byScheme = environment, map[bucketurl.Scheme]*buckets{}
	}
	if shared.byScheme[scheme] == nil {
		transport, err := newTransport(scheme)
		if err != nil {
			return nil, err
		}
		shared.byScheme[scheme] = newBuckets(scheme, transport)
	}
	return shared.byScheme[scheme], nil
}
