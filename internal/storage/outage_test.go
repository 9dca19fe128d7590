package storage

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"dagjob.dev/dagjob/internal/storage/bucketurl"
)

// network answers requests without a socket, so that tests can run on a fake clock.
type network func(*http.Request) (*http.Response, error)

func (n network) RoundTrip(r *http.Request) (*http.Response, error) { return n(r) }

func answering(handler http.HandlerFunc) network {
	return func(r *http.Request) (*http.Response, error) {
		recorder := httptest.NewRecorder()
		handler(recorder, r)
		response := recorder.Result()
		response.Request = r
		return response, nil
	}
}

func status(code int) network {
	return answering(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
}

func silence(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

const storedText = "0123456789abcdefghijklmnopqrstuvwxyz"

// healthy serves storedText in a way that the clients of all clouds accept.
var healthy = answering(func(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"7"`)
	for name, values := range r.Header {
		// Azure's library spells this header in lower case.
		if strings.EqualFold(name, "X-Ms-Range") {
			r = r.Clone(r.Context())
			r.Header["Range"] = values
		}
	}
	http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(storedText))
})

// brokenAfter is healthy, except that each response has only its first bytes, and then goes on with rest.
func brokenAfter(bytes int64, rest func(*http.Request) io.Reader) network {
	return func(r *http.Request) (*http.Response, error) {
		response, err := healthy(r)
		response.Body = io.NopCloser(io.MultiReader(io.LimitReader(response.Body, bytes), rest(r)))
		return response, err
	}
}

func reset(*http.Request) io.Reader { return iotest.ErrReader(io.ErrUnexpectedEOF) }

type stuck struct{ context.Context }

func (s stuck) Read([]byte) (int, error) {
	<-s.Done()
	return 0, s.Err()
}

// onEachCloud runs a test on a fake clock. Its read fetches storedText over the given network.
func onEachCloud(t *testing.T, test func(t *testing.T, read func(context.Context, network) error)) {
	mockS3WithKeys(t, http.NotFound)
	mockGoogleAndAzure(t)
	for scheme := range services {
		t.Run(strings.TrimSuffix(string(scheme), "://"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, func(ctx context.Context, over network) error {
					path := Join(bucketurl.URL{Scheme: scheme, Bucket: "bucket"}.Root(), "key")
					got := make([]byte, len(storedText))
					reader, err := newBuckets(scheme, over).Open(ctx, File{Path: path, Size: int64(len(got)), Version: "7"})
					if err != nil {
						return err
					}
					if _, err = reader.ReadAt(got, 0); err == nil && string(got) != storedText {
						t.Errorf("read %q", got)
					}
					return err
				})
			})
		})
	}
}

var outages = map[string]network{
	"does not answer":    silence,
	"503":                status(http.StatusServiceUnavailable),
	"429":                status(http.StatusTooManyRequests),
	"keeps breaking off": brokenAfter(0, reset),
	"not answer":         brokenAfter(0, func(r *http.Request) io.Reader { return stuck{r.Context()} }),
	"connection refused": func(*http.Request) (*http.Response, error) {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	},
}

func TestAnOutageIsReportedAndWaitedOut(t *testing.T) {
	onEachCloud(t, func(t *testing.T, read func(context.Context, network) error) {
		for cause, outage := range outages {
			done, end := make(chan error), time.Now().Add(4*time.Minute)
			go func() {
				done <- read(t.Context(), func(r *http.Request) (*http.Response, error) {
					if time.Now().Before(end) {
						return outage(r)
					}
					return healthy(r)
				})
			}()
			for _, wait := range []time.Duration{10 * time.Second, 2 * time.Minute} {
				if time.Sleep(wait); !strings.Contains(Outage(), cause) || !strings.Contains(Outage(), "://bucket") {
					t.Errorf("the outage is %q, want the bucket and %q", Outage(), cause)
				}
			}
			if err := <-done; err != nil || Outage() != "" {
				t.Errorf("%s: got %v and the outage %q", cause, err, Outage())
			}
		}
	})
}

func TestPatienceAndCancellationEndAWait(t *testing.T) {
	onEachCloud(t, func(t *testing.T, read func(context.Context, network) error) {
		for cause, outage := range outages {
			start := time.Now()
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(20*time.Second, cancel)
			if err := read(ctx, outage); !errors.Is(err, context.Canceled) || time.Since(start) != 20*time.Second {
				t.Errorf("%s: got %v after %s", cause, err, time.Since(start))
			}
			for patience, ctx := range map[time.Duration]context.Context{5 * time.Minute: t.Context(), 3 * time.Second: WithPatience(t.Context(), 3*time.Second)} {
				start = time.Now()
				wantAdvice(t, read(ctx, outage), false, cause)
				if took := time.Since(start); took < patience || took > patience+patience/4 {
					t.Errorf("%s: gave up after %s, want %s", cause, took, patience)
				}
			}
		}
	})
}

func TestADownloadGoesOnWhereItBrokeOff(t *testing.T) {
	onEachCloud(t, func(t *testing.T, read func(context.Context, network) error) {
		must(t, read(t.Context(), brokenAfter(3, reset)))
	})
}

func TestWhatWaitingCannotMendFailsAtOnce(t *testing.T) {
	onEachCloud(t, func(t *testing.T, read func(context.Context, network) error) {
		start := time.Now()
		wantAdvice(t, read(t.Context(), status(http.StatusForbidden)), true, "access is denied")
		wantError(t, read(t.Context(), status(http.StatusPreconditionFailed)), ErrChanged)
		err := read(t.Context(), func(*http.Request) (*http.Response, error) {
			return nil, &net.DNSError{Err: "no such host", IsNotFound: true}
		})
		if err == nil || !strings.Contains(err.Error(), "no such host") || time.Since(start) > time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}
