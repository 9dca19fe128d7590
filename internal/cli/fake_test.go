package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/cli"
)

const (
	jobsPath  = "/apis/dagjob.dev/v1alpha1/namespaces/team/dagjobs"
	cronsPath = "/apis/dagjob.dev/v1alpha1/namespaces/team/crondagjobs"
	proxyPath = "/api/v1/namespaces/dagjob-system/services/https:dagjob:ui-tls/proxy"
)

// fakeCluster is an API server with the DAGJobs of namespace team, and a service proxy to an operator.
type fakeCluster struct {
	*testing.T
	kubeconfig string
	// operator is nil when none is running.
	operator http.HandlerFunc
	// future holds the statuses that a watch delivers. A nil one deletes the DAGJob.
	future []*v1alpha1.DAGJobStatus

	mu      sync.Mutex
	jobs    map[string]*v1alpha1.DAGJob
	proxied []*http.Request
	// cron is the one CronDAGJob, as it was applied.
	cron json.RawMessage
}

// newCluster writes a kubeconfig whose user has the given members.
func newCluster(t *testing.T, user string) *fakeCluster {
	t.Parallel()
	c := &fakeCluster{T: t, jobs: map[string]*v1alpha1.DAGJob{}, operator: http.NotFound}
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+jobsPath, c.create)
	mux.HandleFunc("GET "+jobsPath, c.listOrWatch)
	mux.HandleFunc(jobsPath+"/{name}", c.getOrPatch)
	mux.HandleFunc("POST "+cronsPath, c.serveCron)
	mux.HandleFunc(cronsPath+"/nightly", c.serveCron)
	mux.HandleFunc(proxyPath+"/", c.proxy)
	mux.HandleFunc("POST /api/v1/namespaces/dagjob-system/serviceaccounts/dagjob-ui/token", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"status":{"token":"viewer-token"}}`)
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	c.kubeconfig = c.file(fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
		clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}],
		users: [{name: u, user: {%s}}], contexts: [{name: c, context: {cluster: c, user: u, namespace: team}}]}`, server.URL, user))
	return c
}

func (c *fakeCluster) file(content string) string {
	path := filepath.Join(c.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte("---\n"+content), 0o600); err != nil {
		c.Fatal(err)
	}
	return path
}

func reply[T any](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.Kind, status.APIVersion = "Status", "v1"
	reply(w, int(status.Code), status)
}

var resource = schema.GroupResource{Group: "dagjob.dev", Resource: "dagjobs"}

func (c *fakeCluster) create(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	job := &v1alpha1.DAGJob{}
	if err := json.NewDecoder(r.Body).Decode(job); err != nil || job.UID != "" {
		refuse(w, apierrors.NewBadRequest(fmt.Sprint(err, job.UID)))
		return
	}
	if job.Name == "" {
		job.Name = fmt.Sprintf("%s%05d", job.GenerateName, len(c.jobs))
	}
	if c.jobs[job.Name] != nil {
		refuse(w, apierrors.NewAlreadyExists(resource, job.Name))
		return
	}
	job.UID, c.jobs[job.Name] = types.UID("uid-"+job.Name), job
	reply(w, http.StatusCreated, job)
}

func (c *fakeCluster) serveCron(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Method != http.MethodGet {
		c.cron, _ = io.ReadAll(r.Body)
	}
	if c.cron == nil {
		refuse(w, apierrors.NewNotFound(schema.GroupResource{Group: "dagjob.dev", Resource: "crondagjobs"}, "nightly"))
		return
	}
	reply(w, http.StatusOK, c.cron)
}

func (c *fakeCluster) getOrPatch(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	job := c.jobs[r.PathValue("name")]
	if job == nil {
		refuse(w, apierrors.NewNotFound(resource, r.PathValue("name")))
		return
	}
	// For booleans, decoding over the object is a merge patch.
	_ = json.NewDecoder(r.Body).Decode(job)
	reply(w, http.StatusOK, job)
}

func (c *fakeCluster) listOrWatch(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, watching := strings.CutPrefix(r.FormValue("fieldSelector"), "metadata.name=")
	if !watching {
		var list v1alpha1.DAGJobList
		for _, job := range c.jobs {
			list.Items = append(list.Items, *job)
		}
		reply(w, http.StatusOK, list)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	for _, status := range c.future {
		kind := "DELETED"
		if status != nil {
			kind, c.jobs[name].Status = "MODIFIED", *status
		}
		object, _ := json.Marshal(c.jobs[name])
		_, _ = fmt.Fprintf(w, `{"type":%q,"object":%s}`, kind, object)
	}
}

func (c *fakeCluster) proxy(w http.ResponseWriter, r *http.Request) {
	r.URL.Path = strings.TrimPrefix(r.URL.Path, proxyPath)
	switch {
	case c.operator == nil:
		refuse(w, apierrors.NewServiceUnavailable("no endpoints available"))
	case r.URL.Path == "/healthz":
		_, _ = io.WriteString(w, `{"version":"v9","ui":true}`)
	default:
		c.mu.Lock()
		c.proxied = append(c.proxied, r)
		c.mu.Unlock()
		c.operator(w, r)
	}
}

func (c *fakeCluster) main(ctx context.Context, streams cli.Streams, args ...string) int {
	return cli.Main(ctx, append([]string{"dagjob", "--kubeconfig", c.kubeconfig}, args...), streams)
}

// dagjob runs a command line with the sample manifest on stdin, and checks its exit code.
func (c *fakeCluster) dagjob(code int, args ...string) (stdout, stderr string) {
	c.Helper()
	var out, errs strings.Builder
	if got := c.main(c.Context(), cli.Streams{In: strings.NewReader(sample), Out: &out, Err: &errs}, args...); got != code {
		c.Fatalf("%q: exit %d, want %d\n%s", args, got, code, &errs)
	}
	return out.String(), errs.String()
}

func (c *fakeCluster) says(code int, want string, args ...string) {
	c.Helper()
	if stdout, stderr := c.dagjob(code, args...); !strings.Contains(stdout+stderr, want) {
		c.Errorf("%q: %q is missing from:\n%s%s", args, want, stdout, stderr)
	}
}
