// Package uitest serves the UI over a scripted run, for the tests of the pages and the REST API.
package uitest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/ui"
	"dagjob.dev/dagjob/internal/ui/web"
)

// App and Pages are the paths of the run in the REST API and among the pages.
const (
	App   = "/api/v1/applications/uid-1"
	Pages = "/runs/uid-1"
)

// Site is the UI over one live run.
type Site struct {
	testing.TB
	http.Handler
	Run    *listener.Run
	Killed []string
}

// NewSite posts the script to a new run, and serves the UI over it.
func NewSite(t testing.TB, s *listenertest.Script, o ui.Options) *Site {
	registry, site := listener.NewRegistry(), &Site{TB: t}
	kill := func(what string) func(int) {
		return func(id int) { site.Killed = append(site.Killed, fmt.Sprint(what, id)) }
	}
	site.Run = registry.Open(listenertest.Identity, listener.Controls{KillJob: kill("job "), KillStage: kill("stage ")}, logr.Discard())
	s.PostTo(site.Run)
	o.Source = registry
	site.Handler = ui.NewHandler(o)
	return site
}

// Ask makes a request. headers alternates names and values.
func (s *Site) Ask(method, path string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequestWithContext(s.Context(), method, path, nil), httptest.NewRecorder()
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	s.ServeHTTP(w, r)
	return w
}

// Get returns the body of a request that must succeed.
func (s *Site) Get(path string, headers ...string) string {
	s.Helper()
	w := s.Ask(http.MethodGet, path, headers...)
	if w.Code != http.StatusOK {
		s.Fatalf("GET %s: %d %s", path, w.Code, w.Body)
	}
	return w.Body.String()
}

// Fields returns the named members of each object in an answer, which may be an object, an array or NDJSON.
func Fields(text string, names ...string) (rows []string) {
	for in := json.NewDecoder(strings.NewReader(strings.TrimSpace(text))); in.More(); {
		var value json.RawMessage
		if err := in.Decode(&value); err != nil {
			return append(rows, err.Error())
		}
		list := []json.RawMessage{value}
		if value[0] == '[' && json.Unmarshal(value, &list) != nil {
			return append(rows, "not a list")
		}
		for _, object := range list {
			var row []string
			for _, name := range names {
				row = append(row, string(member(object, name)))
			}
			rows = append(rows, strings.Join(row, " "))
		}
	}
	return rows
}

func member(object json.RawMessage, path string) json.RawMessage {
	for name := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		if json.Unmarshal(object, &members) != nil || members[name] == nil {
			return []byte("-")
		}
		object = members[name]
	}
	return object
}

// Equal fails the test if got differs from want.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Tokens is an Authorizer that accepts tokens of the form "NAMESPACE:RIGHT,RIGHT".
type Tokens struct{}

type viewer struct{ namespace, rights string }

// Authenticate implements web.Authorizer.
func (Tokens) Authenticate(_ context.Context, token string) (web.Viewer, error) {
	namespace, rights, ok := strings.Cut(token, ":")
	if !ok {
		return nil, web.ErrUnauthenticated
	}
	return viewer{namespace, rights}, nil
}

func (h viewer) Name() string { return "someone" }

func (h viewer) Can(_ context.Context, need web.Need, namespace, _ string) (bool, error) {
	return namespace == h.namespace && strings.Contains(h.rights, string(need)), nil
}
