package rest

import (
	"archive/zip"
	"compress/flate"
	"context"
	"errors"
	"io"
	"mime"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/history"
	"dagjob.dev/dagjob/internal/history/spark"
	"dagjob.dev/dagjob/internal/listener/bus"
	"dagjob.dev/dagjob/internal/listener/runstate"
	"dagjob.dev/dagjob/internal/ui/web"
)

const (
	ndjson = "application/x-ndjson"
	// recheckInterval is how often a stream checks its reader's rights again. If the stream sent nothing in
	// that time, it sends an empty line so that proxies keep it open.
	recheckInterval = 20 * time.Second
	// startPoll is how often a request that follows a DAGJob checks whether its run has started.
	startPoll = 500 * time.Millisecond
	// followBytes covers the buffers of a stream that follows a run, and replayBytes those of one that
	// compresses or decompresses a log.
	followBytes, replayBytes = 128 << 10, 2 << 20
)

// eventWriter holds the functions with which a route turns a run's events into its answer.
type eventWriter struct {
	// begin receives the state so far. It is not called if the events come from the event log.
	begin func(*runstate.State) error
	event func(events.Event) error
	flush func() error
	// kept, if set, measures what the route holds back between events.
	kept func() int
	// need is the right that the reader must still have at each recheck.
	need web.Need
}

// awaitStart waits until the DAGJob is being driven or has finished.
func awaitStart(r *web.Request, need web.Need) error {
	for !r.Run.Live() && r.Listing.End.IsZero() {
		select {
		case <-time.After(startPoll):
		case <-r.Context().Done():
			return r.Context().Err()
		}
		if err := r.Admit(need); err != nil {
			return err
		}
	}
	return nil
}

// reserveReplay waits for the memory that it takes to send all that is known of the run. A replay keeps the
// run's rows and logs as they were, and sorts the rows by time.
func reserveReplay(r *web.Request) error {
	return r.Writer.Reserve(r.Context(), replayBytes+r.Run.Size()*3/2)
}

// sendEvents passes all that is known of the run to the eventWriter. If follow is set, it then passes each
// new event until the run ends. The caller must have called reserveReplay.
func sendEvents(r *web.Request, to eventWriter, follow bool) error {
	if logged, err := r.Run.ReplayLog(r.Context(), to.event); logged {
		return errors.Join(err, to.flush())
	}
	state, stream, err := r.Run.Follow(r.Context())
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := errors.Join(to.begin(state), to.flush()); err != nil || !follow {
		return err
	}
	for {
		err := relayEvents(r, stream, to)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if r.Viewer, err = r.Authenticate(); err != nil {
			return err
		}
		if err := errors.Join(r.Require(web.NeedView), r.Require(to.need)); err != nil {
			return err
		}
	}
}

// relayEvents passes on the stream's events for one recheckInterval.
func relayEvents(r *web.Request, stream *bus.Stream, to eventWriter) error {
	ctx, cancel := context.WithTimeout(r.Context(), recheckInterval)
	defer cancel()
	before := r.Writer.Written
	for ctx.Err() == nil {
		held := followBytes
		if to.kept != nil {
			held += to.kept()
		}
		r.Writer.Hold(held, stream.Bytes)
		if err := r.Writer.Flush(); err != nil {
			return err
		}
		batch, err := stream.Next(ctx)
		if errors.Is(err, io.EOF) {
			return err
		}
		for _, e := range batch {
			if err := to.event(e); err != nil {
				return err
			}
		}
		if err := to.flush(); err != nil {
			return err
		}
	}
	if r.Writer.Written == before {
		if _, err := io.WriteString(r.Writer, "\n"); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// GetEvents streams the run's events as lines of JSON.
func GetEvents(r *web.Request) error {
	p := web.Params{Request: r}
	follow, logs, need := p.Flag("follow", true), p.Flag("logs", false), web.NeedView
	if logs || r.Require(web.NeedLogs) == nil {
		need = web.NeedLogs
	}
	if err := errors.Join(p.Err, r.Require(need)); err != nil {
		return err
	}
	if follow {
		if err := awaitStart(r, need); err != nil {
			return err
		}
	}
	if err := reserveReplay(r); err != nil {
		return err
	}
	r.Writer.Header().Set("Content-Type", ndjson)
	out := history.NewWriter(r.Writer)
	write := func(e events.Event) error {
		if _, isLog := e.(events.TaskLog); isLog && !logs {
			return nil
		}
		if end, ok := e.(events.TaskEnd); ok && need != web.NeedLogs {
			end.Message = ""
			return out.WriteEvent(end)
		}
		return out.WriteEvent(e)
	}
	begin := func(s *runstate.State) error { return s.Replay(r.Context(), write) }
	return sendEvents(r, eventWriter{begin: begin, event: write, flush: out.Flush, need: need}, follow)
}

// GetSparkLog answers with a zip file that holds the run's events in the format of Spark's event log.
func GetSparkLog(r *web.Request) error {
	if err := reserveReplay(r); err != nil {
		return err
	}
	state := r.Run.State()
	name := spark.FileName(state)
	r.Writer.Header().Set("Content-Type", "application/zip")
	r.Writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "eventLogs-" + name + ".zip"}))
	archive := zip.NewWriter(r.Writer)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: state.Now})
	if err != nil {
		return err
	}
	out := spark.NewWriter(file, state)
	begin := func(s *runstate.State) error { return s.Replay(r.Context(), out.WriteEvent) }
	if err := sendEvents(r, eventWriter{begin: begin, event: out.WriteEvent, flush: out.Flush}, false); err != nil {
		return err
	}
	return archive.Close()
}
