package ui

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
)

const (
	ndjson = "application/x-ndjson"
	// quietInterval is how often a stream checks its reader's rights again and, if it has had
	// nothing to say, sends an empty line, so that proxies leave it open.
	quietInterval = 20 * time.Second
	// startPoll is how often a follower looks for a run that is not being driven yet.
	startPoll = 500 * time.Millisecond
)

// sink is what a route does with a run's events.
type sink struct {
	// begin gets what is known so far, unless that comes as events from the event log.
	begin func(*runstate.State) error
	event func(events.Event) error
	flush func() error
	// need is what the reader must go on being allowed.
	need Need
}

// awaitStart waits for a DAGJob that is neither finished nor driven yet.
func (r *request) awaitStart(need Need) error {
	for !r.run.Live() && r.listing.End.IsZero() {
		select {
		case <-time.After(startPoll):
		case <-r.Context().Done():
			return r.Context().Err()
		}
		if err := r.admit(need); err != nil {
			return err
		}
	}
	return nil
}

// pour gives to the sink all that is known of the run and, to follow, the rest as it happens.
func (r *request) pour(to sink, follow bool) error {
	if logged, err := r.run.ReplayLog(r.Context(), to.event); logged {
		return errors.Join(err, to.flush())
	}
	state, stream, err := r.run.Follow(r.Context())
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := errors.Join(to.begin(state), to.flush()); err != nil || !follow {
		return err
	}
	for {
		err := r.relay(stream, to)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if r.viewer, err = r.authenticate(); err != nil {
			return err
		}
		if err := errors.Join(r.require(NeedView), r.require(to.need)); err != nil {
			return err
		}
	}
}

// relay passes on events for one quietInterval.
func (r *request) relay(stream *bus.Stream, to sink) error {
	ctx, cancel := context.WithTimeout(r.Context(), quietInterval)
	defer cancel()
	before := r.w.written
	for ctx.Err() == nil {
		if err := r.w.flush(); err != nil {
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
	if r.w.written == before {
		if _, err := io.WriteString(r.w, "\n"); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func getEvents(r *request) error {
	p := params{r: r}
	follow, logs, need := p.flag("follow", true), p.flag("logs", false), NeedView
	if logs || r.require(NeedLogs) == nil {
		need = NeedLogs
	}
	if err := errors.Join(p.err, r.require(need)); err != nil {
		return err
	}
	if follow {
		if err := r.awaitStart(need); err != nil {
			return err
		}
	}
	r.w.Header().Set("Content-Type", ndjson)
	out := history.NewWriter(r.w)
	write := func(e events.Event) error {
		if _, isLog := e.(events.TaskLog); isLog && !logs {
			return nil
		}
		if end, ok := e.(events.TaskEnd); ok && need != NeedLogs {
			end.Message = ""
			return out.WriteEvent(end)
		}
		return out.WriteEvent(e)
	}
	begin := func(s *runstate.State) error { return s.Replay(r.Context(), write) }
	return r.pour(sink{begin: begin, event: write, flush: out.Flush, need: need}, follow)
}

func getSparkLog(r *request) error {
	state := r.run.State()
	name := spark.FileName(state)
	r.w.Header().Set("Content-Type", "application/zip")
	r.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "eventLogs-" + name + ".zip"}))
	archive := zip.NewWriter(r.w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: state.Now})
	if err != nil {
		return err
	}
	out := spark.NewWriter(file, state)
	begin := func(s *runstate.State) error { return s.Replay(r.Context(), out.WriteEvent) }
	if err := r.pour(sink{begin: begin, event: out.WriteEvent, flush: out.Flush}, false); err != nil {
		return err
	}
	return archive.Close()
}
