package ui

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// guardOrigin refuses requests that a page of another site makes through the user's browser.
func guardOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// CrossOriginProtection allows every GET, so that links work. A link sends no Origin header, so a
		// request that has one is checked as if it were a POST.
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

// GuardLocal protects a handler that asks for no token from other web pages that its user visits. It refuses
// a foreign Origin. On loopback it also refuses any host name but localhost, because another site could make
// its own name resolve to this address.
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
