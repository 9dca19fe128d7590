package local_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"dagjob.dev/dagjob/api/v1alpha1"
)

const bucketSave = `
steps:
- {name: in, range: {end: 10}}
- {name: out, from: [in], save: {path: "s3://bucket/out"}}`

// startOnS3 runs a manifest against a mock server.
func (s *sandbox) startOnS3(spec string, handler http.HandlerFunc) *run {
	server := httptest.NewServer(handler)
	s.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return s.startProgram("env", "AWS_ENDPOINT_URL_S3="+server.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret",
		binary, "local", "-o", "json", s.manifest(spec))
}

func TestASilentBucketIsNamedAndCanBeLeft(t *testing.T) {
	s := newSandbox(t)
	r := s.startOnS3(bucketSave, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.contains(r.await("StorageUnavailable"), "s3://bucket", "does not answer")
	r.interrupt()
	r.finish(1).ended(v1alpha1.PhaseCancelled, "Cancelled")
	// The sweep has given up by itself, long before it would be killed.
	s.contains(r.stderr.String(), "has been for 3s")
}

func TestDeniedAccessIsNotRetried(t *testing.T) {
	s := newSandbox(t)
	var stats atomic.Int32
	r := s.startOnS3(`steps: [{name: in, read: {path: "s3://bucket/in"}}, {name: total, from: [in], count: {}}]`, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			stats.Add(1)
		}
		w.WriteHeader(http.StatusForbidden)
	})
	r.finish(1).ended(v1alpha1.PhaseFailed, "StorageError")
	s.equal("attempts", stats.Load(), int32(1))
}

func TestALaterRunRemovesWhatAKilledOneLeft(t *testing.T) {
	s := newSandbox(t)
	const stored = `
store: {path: store}
steps:
- {name: in, range: {end: 2}, partitions: 2, checkpoint: true}`
	folders := func(folder string) (count int) {
		entries, _ := os.ReadDir(s.path(folder))
		return len(entries)
	}
	r := s.start("local", "--slots", "1", s.manifest(stored+`
- {name: a, from: [in], run: {script: 'cat; if [ "$DAGJOB_PARTITION" = 1 ]; then echo hanging >&2; exec sleep 600; fi'}}
- {name: out, from: [a], save: {path: out, overwrite: true}}`))
	r.await("hanging")
	later := s.manifest(stored + "\n- {name: out, from: [in], save: {path: out, overwrite: true}}")
	// The live run's scratch files must not count as left by this one.
	beside := *s
	beside.tmp = t.TempDir()
	beside.local(later)
	s.equal("folders of the live run", folders("out/_dagjob")+folders("store"), 2)
	s.must(r.cmd.Process.Kill())
	r.finish(-1)
	s.local(later)
	s.equal("folders of the dead run", folders("out/_dagjob")+folders("store"), 0)
}

func TestRunningOutOfFileDescriptorsIsNamed(t *testing.T) {
	s := newSandbox(t)
	// With 20 commands the limit is met in poll, and with 9 in making their pipes.
	for _, commands := range []int{9, 20} {
		spec := "steps:\n- {name: s, range: {end: 3000000}, partitions: 1}"
		for i := range commands {
			spec += "\n- {name: s" + strings.Repeat("x", i+1) + ", from: [s" + strings.Repeat("x", i) + "], retries: 0, run: {script: cat}}"
		}
		r := s.startProgram("sh", "-c", `ulimit -n 40; exec "$@"`, "-", binary, "local", "-o", "json", "--slots", "1", s.manifest(spec))
		r.finish(1).ended(v1alpha1.PhaseFailed, "LimitExceeded")
		s.contains(r.status().Message, "file descriptors", "40")
	}
}
