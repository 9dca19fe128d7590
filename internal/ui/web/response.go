package web

import (
	"encoding/json"
	"net/http"
	"os"
	"time"
)

// ContentPolicy is the Content-Security-Policy of every answer. It ends with style-src, so that a page
// can append the hash of an inline style.
const ContentPolicy = "default-src 'none'; script-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; style-src 'self'"

// writeTimeout ends an answer whose reader has stalled, which frees its memory. It applies to each write.
const writeTimeout = 30 * time.Second

// Response notes whether the answer has begun, gives each write a deadline, and counts against a Memory.
type Response struct {
	http.ResponseWriter
	Started bool
	Written int

	memory *Memory
	holding
}

func (w *Response) Write(p []byte) (n int, err error) {
	err = w.send(len(p), func() (err error) {
		n, err = w.ResponseWriter.Write(p)
		return err
	})
	w.Written += n
	return n, err
}

// Flush sends what has been written so far to the client.
func (w *Response) Flush() error {
	return w.send(0, http.NewResponseController(w.ResponseWriter).Flush)
}

func (w *Response) send(bytes int, write func() error) error {
	w.Started = true
	began := time.Now()
	w.setDeadline(began.Add(writeTimeout))
	w.memory.update(w, func(h *holding) { h.writing, h.writeBegan = bytes, began })
	err := write()
	w.memory.update(w, func(h *holding) {
		h.writing, h.writeBegan, h.waited = 0, time.Time{}, h.waited+time.Since(began)
		if h.ended {
			err = os.ErrDeadlineExceeded
		}
	})
	if err == nil {
		w.setDeadline(time.Time{})
	}
	return err
}

func (w *Response) setDeadline(deadline time.Time) {
	// The error is ignored: a writer that has no deadlines is not a network connection, so it cannot stall.
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(deadline)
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
