package ui

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"dagjob.dev/dagjob/internal/listener"
)

const (
	// TokenHeader carries a bearer token through the API server's proxy, which removes Authorization.
	TokenHeader = "X-Dagjob-Token"
	tokenCookie = "dagjob-token"
	signInPath  = "/signin"
	// maxFormBytes is many times the longest token that fits a cookie.
	maxFormBytes = 64 << 10
)

// ErrUnauthenticated says that a token is not valid.
var ErrUnauthenticated = errors.New("the token is not valid")

// Authorizer says whose a token is.
type Authorizer interface {
	Authenticate(ctx context.Context, token string) (Viewer, error)
}

// Viewer is someone who has shown a valid token.
type Viewer interface {
	Name() string
	// Can checks one right. For NeedList name is empty, and an empty namespace means all.
	Can(ctx context.Context, need Need, namespace, name string) (bool, error)
}

// anyone is the viewer of a UI without an Authorizer.
type anyone struct{}

func (anyone) Name() string                                            { return "" }
func (anyone) Can(context.Context, Need, string, string) (bool, error) { return true, nil }

// admit finds out who is asking and, if they have the right, loads the run that they ask about.
func (r *request) admit(need Need) (err error) {
	if r.viewer, err = r.authenticate(); err != nil || need == NeedToken {
		return err
	}
	uid := r.PathValue("uid")
	if r.listing, err = r.handler.Source.Find(r.Context(), uid); err == nil {
		if err := r.require(NeedView); err != nil {
			return err
		}
		if err := r.require(need); err != nil {
			return err
		}
		if r.run, err = r.handler.Source.Load(r.Context(), uid); err == nil {
			return r.run.CatchUp(r.Context())
		}
	}
	if errors.Is(err, listener.ErrNotFound) {
		return refusal(http.StatusNotFound, "No DAGJob has the UID %s. It may have been deleted.", uid)
	}
	return err
}

func (r *request) authenticate() (Viewer, error) {
	if r.handler.Authorizer == nil {
		return anyone{}, nil
	}
	token := r.token()
	if token == "" {
		return nil, refusal(http.StatusUnauthorized, "A Kubernetes bearer token is needed.")
	}
	viewer, err := r.handler.Authorizer.Authenticate(r.Context(), token)
	if errors.Is(err, ErrUnauthenticated) {
		return nil, refusal(http.StatusUnauthorized, "The cluster does not accept this token. It may have expired.")
	}
	return viewer, err
}

func (r *request) token() string {
	if r.URL.Path == signInPath {
		r.Body = http.MaxBytesReader(r.w, r.Body, maxFormBytes)
		if token := strings.TrimSpace(r.PostFormValue("token")); token != "" {
			return token
		}
	}
	if token := r.Header.Get(TokenHeader); token != "" {
		return token
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	if cookie, err := r.Cookie(tokenCookie); err == nil {
		return cookie.Value
	}
	return ""
}

func (r *request) require(need Need) error {
	allowed, err := r.viewer.Can(r.Context(), need, r.listing.Namespace, r.listing.Name)
	if allowed || err != nil {
		return err
	}
	right := map[Need]string{NeedView: "get this DAGJob", NeedLogs: "get pods/log in this DAGJob's namespace", NeedKill: "patch this DAGJob"}
	return refusal(http.StatusForbidden, "%s may not %s.", r.viewer.Name(), right[need])
}

// visible lists the DAGJobs of the namespaces in which the viewer may list them.
func (r *request) visible() ([]listener.Listing, error) {
	all, err := r.handler.Source.List(r.Context())
	if err != nil {
		return nil, err
	}
	if everywhere, err := r.viewer.Can(r.Context(), NeedList, "", ""); everywhere || err != nil {
		return all, err
	}
	var list []listener.Listing
	allowed := map[string]bool{}
	for _, l := range all {
		if _, asked := allowed[l.Namespace]; !asked {
			if allowed[l.Namespace], err = r.viewer.Can(r.Context(), NeedList, l.Namespace, ""); err != nil {
				return nil, err
			}
		}
		if allowed[l.Namespace] {
			list = append(list, l)
		}
	}
	return list, nil
}

func signIn(r *request) error {
	r.setCookie(r.token(), 0)
	redirect(r.w, r.PostFormValue("next"))
	return nil
}

func signOut(r *request) error {
	r.setCookie("", -1)
	redirect(r.w, "")
	return nil
}

// setCookie names no path, so the browser takes the UI's own, wherever a proxy has put it.
func (r *request) setCookie(token string, maxAge int) {
	http.SetCookie(r.w, &http.Cookie{
		Name: tokenCookie, Value: token, MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// guardOrigin refuses what a page of another site asks of the browser.
func guardOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The library lets every GET pass, as it must for links, which carry no Origin.
		checked := *r
		if r.Header.Get("Origin") != "" {
			checked.Method = http.MethodPost
		}
		if protection.Check(&checked) != nil {
			http.Error(w, "Requests from another origin are refused.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// GuardLocal protects a handler that asks for no token from the web pages that its user visits.
// It refuses a foreign Origin and, on loopback, a Host that someone else's DNS could point there.
func GuardLocal(next http.Handler) http.Handler {
	next = guardOrigin(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		host := (&url.URL{Host: r.Host}).Hostname()
		_, notAddress := netip.ParseAddr(host)
		if local != nil && local.IP.IsLoopback() && notAddress != nil && !strings.EqualFold(host, "localhost") {
			http.Error(w, "Open this page at localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
