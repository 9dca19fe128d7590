package cluster

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"

	"dagjob.dev/dagjob/internal/ui"
)

// Proxy serves the operator's UI in the user's name. It is for a listener on loopback, and answers
// no page of another site, whether that calls it directly or through a name that points here.
func (o *Operator) Proxy() http.Handler {
	proxy := &httputil.ReverseProxy{
		Transport:     o.signedIn,
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(o.base)
			// The browser's credentials are for other servers on localhost, and it has no say in who we are.
			for name := range r.Out.Header {
				if name == "Origin" || name == "Cookie" || name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
					r.Out.Header.Del(name)
				}
			}
		},
		// The API server puts its own path before that of a redirect.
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
		// A path that climbed out of the service proxy would reach the whole API in the user's name.
		if strings.Contains(r.URL.Path+"/", "/../") {
			http.Error(w, "the path may not hold ..", http.StatusBadRequest)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
}
