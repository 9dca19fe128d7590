package web

import (
	"encoding/json"
	"net/http"
	"time"
)

// ContentPolicy is the Content-Security-Policy of every answer. It ends with style-src, so that a page
// can append the hash of an inline style.
const ContentPolicy = "default-src 'none'; script-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; style-src 'self'"

// writeTimeout ends an answer whose reader has stalled, which frees its memory. It applies to each write.
const writeTimeout = 30 * time.Second

// Response notes whether the answer has begun, and gives each write a deadline.
type Response struct {
	http.ResponseWriter
	Started bool
	Written int
}

func (w *Response) Write(p []byte) (n int, err error) {
	w.send(func(*http.ResponseController) { n, err = w.ResponseWriter.Write(p) })
	w.Written += n
	return n, err
}

// Flush sends what has been written so far to the client.
func (w *Response) Flush() (err error) {
	w.send(func(c *http.ResponseController) { err = c.Flush() })
	return err
}

func (w *Response) send(write func(*http.ResponseController)) {
	w.Started = true
	control := http.NewResponseController(w.ResponseWriter)
	// The error is ignored: a writer that has no deadlines is not a network connection, so it cannot stall.
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	write(control)
	_ = control.SetWriteDeadline(time.Time{})
}

// Redirect sends the browser to a relative URL, which works behind any proxy. http.Redirect would make it
// absolute.
func Redirect(w http.ResponseWriter, target string) {
	w.Header().Set("Location", "./"+target)
	w.WriteHeader(http.StatusSeeOther)
}

// WriteJSON answers with value as JSON.
func WriteJSON[T any](w http.ResponseWriter, value T) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}
