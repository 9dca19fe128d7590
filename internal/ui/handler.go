// Package ui serves the web pages and the REST API over a listener.Source.
package ui

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/version"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// writeTimeout frees what is held for a reader that has stalled. It starts anew with each write.
	writeTimeout = 30 * time.Second

	contentPolicy = "default-src 'none'; script-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; style-src 'self'"
)

// Options configures a handler.
type Options struct {
	Source listener.Source
	// Authorizer may be nil, which opens everything to whoever can connect.
	Authorizer Authorizer
	// BasePath is a prefix under which the routes answer as well.
	BasePath string
	Log      logr.Logger
}

type handler struct {
	Options
	mux *http.ServeMux
}

// NewHandler returns the UI. Its links are relative, so it works behind any proxy.
func NewHandler(o Options) http.Handler {
	o.BasePath = strings.TrimSuffix(path.Clean("/"+o.BasePath), "/")
	h := &handler{Options: o, mux: http.NewServeMux()}
	h.mux.HandleFunc("GET /healthz", h.health)
	for _, route := range Routes() {
		h.mux.HandleFunc(route.Method+" "+route.Pattern, func(w http.ResponseWriter, r *http.Request) {
			h.serve(route, &request{Request: r, w: &response{ResponseWriter: w}, handler: h})
		})
	}
	if o.Authorizer == nil {
		return GuardLocal(h)
	}
	return guardOrigin(h)
}

// Serve serves h until ctx ends, which also ends the streams.
func Serve(ctx context.Context, l net.Listener, h http.Handler) error {
	server := &http.Server{
		Handler: h, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	if rest, ok := strings.CutPrefix(r.URL.Path, h.BasePath); ok && h.BasePath != "" {
		if rest == "" {
			redirect(w, path.Base(h.BasePath)+"/")
			return
		}
		inner := r.Clone(r.Context())
		inner.URL.Path, inner.URL.RawPath = rest, ""
		if _, pattern := h.mux.Handler(inner); pattern != "" && rest[0] == '/' {
			r = inner
		}
	}
	h.mux.ServeHTTP(w, r)
}

// redirect leaves the target relative, which http.Redirect would not.
func redirect(w http.ResponseWriter, target string) {
	w.Header().Set("Location", "./"+target)
	w.WriteHeader(http.StatusSeeOther)
}

func (h *handler) health(w http.ResponseWriter, _ *http.Request) {
	_ = writeJSON(w, struct {
		Version  string `json:"version"`
		UI       bool   `json:"ui"`
		BasePath string `json:"basePath"`
	}{version.Version, true, h.BasePath})
}

func (h *handler) serve(route Route, r *request) {
	err := r.admit(route.Need)
	if err == nil {
		err = route.serve(r)
	}
	if err == nil || r.Context().Err() != nil {
		return
	}
	var known *problem
	if !errors.As(err, &known) {
		h.Log.Error(err, "Could not answer a request", "route", route.Pattern)
		known = &problem{status: http.StatusInternalServerError, text: err.Error()}
	}
	if r.w.started {
		// Breaking the connection keeps a reader from taking the part for the whole.
		panic(http.ErrAbortHandler)
	}
	r.refuse(known)
}

// response notes whether the answer has begun, and gives each write a deadline.
type response struct {
	http.ResponseWriter
	started bool
	written int
}

func (w *response) Write(p []byte) (n int, err error) {
	w.send(func(*http.ResponseController) { n, err = w.ResponseWriter.Write(p) })
	w.written += n
	return n, err
}

func (w *response) flush() (err error) {
	w.send(func(c *http.ResponseController) { err = c.Flush() })
	return err
}

func (w *response) send(write func(*http.ResponseController)) {
	w.started = true
	control := http.NewResponseController(w.ResponseWriter)
	// A writer without deadlines is no network connection, and cannot stall.
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	write(control)
	_ = control.SetWriteDeadline(time.Time{})
}
