package ui

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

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
