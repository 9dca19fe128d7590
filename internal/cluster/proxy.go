package cluster

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"

	"dagjob.dev/dagjob/internal/ui"
)

// Proxy returns a handler that forwards requests to the operator's UI with the user's credentials. It is
// meant for a listener on loopback. It refuses pages of other sites, whether they call it directly or
// through a host name that resolves to loopback.
func (o *Operator) Proxy() http.Handler {
	proxy := &httputil.ReverseProxy{
		Transport:     o.signedIn,
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(o.base)
			// These headers are dropped. The browser's credentials belong to other servers on localhost, and
			// the browser must not choose whom the request acts as.
			for name := range r.Out.Header {
				if name == "Origin" || name == "Cookie" || name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
					r.Out.Header.Del(name)
				}
			}
		},
		// The API server prefixes a redirect's target with its proxy path, which is removed again here.
		ModifyResponse: func(response *http.Response) error {
			if _, rest, found := strings.Cut(response.Header.Get("Location"), proxyPath(o.namespace)); found {
				response.Header.Set("Location", "/"+strings.TrimLeft(rest, "/"))
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, fmt.Sprintf("cannot reach the operator: %v", err), http.StatusBadGateway)
		},
	}
	return ui.GuardLocal(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// With "..", a path could leave the service proxy and reach the whole Kubernetes API with the user's
		// credentials.
		if strings.Contains(r.URL.Path+"/", "/../") {
			http.Error(w, "the path may not hold ..", http.StatusBadRequest)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
}
