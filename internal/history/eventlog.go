package history

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/listener"
	"dagjob.dev/dagjob/internal/storage"
)

const (
	// maxLineBytes is far above the longest event, which is the plan or the spec.
	maxLineBytes = 64 << 20
	// bufferBytes lets one write carry a few hundred events.
	bufferBytes = 64 << 10
	gzipSuffix  = ".gz"
)

// Writer writes events as lines of JSON, after a LogStart.
type Writer struct {
	*bufio.Writer
}

// NewWriter returns a Writer, which must be flushed.
func NewWriter(w io.Writer) Writer {
	log := Writer{bufio.NewWriterSize(w, bufferBytes)}
	// This write only fills the buffer, so it cannot fail.
	_ = log.WriteEvent(events.LogStart{Version: events.FormatVersion})
	return log
}

// WriteEvent adds one line.
func (w Writer) WriteEvent(e events.Event) error {
	line, err := events.AppendLine(w.AvailableBuffer(), e)
	if err != nil {
		return err
	}
	_, err = w.Write(line)
	return err
}

// EventLog is the listener that writes every event to one local file.
type EventLog struct {
	writer Writer
	// closers is in the order of closing.
	closers []io.Closer
	err     error
}

// Create starts an event log, compressed if path ends in .gz. Only its owner may read it,
// as it holds the tasks' logs.
func Create(path string) (*EventLog, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, fmt.Errorf("create the event log: %w", err)
	}
	if strings.HasSuffix(path, gzipSuffix) {
		packer := gzip.NewWriter(file)
		return &EventLog{writer: NewWriter(packer), closers: []io.Closer{packer, file}}, nil
	}
	return &EventLog{writer: NewWriter(file), closers: []io.Closer{file}}, nil
}

// OnEvent implements bus.Listener.
func (l *EventLog) OnEvent(e events.Event) {
	if l.err != nil {
		return
	}
	l.err = l.writer.WriteEvent(e)
	switch e.(type) {
	case events.TaskStart, events.TaskEnd, events.TaskLog, events.TaskGettingResult:
	default:
		// All other events are flushed at once, so the log of a run that is killed is complete up to the
		// last heartbeat.
		l.err = errors.Join(l.err, l.writer.Flush())
	}
}

// Close ends the file, once the bus has stopped, and reports the first error in writing it.
func (l *EventLog) Close() error {
	if l.err == nil {
		l.err = l.writer.Flush()
	}
	for _, c := range l.closers {
		l.err = errors.Join(l.err, c.Close())
	}
	if l.err != nil {
		return fmt.Errorf("write the event log: %w", l.err)
	}
	return nil
}

// Open returns the run in an event log: a file, or an operator's folder of segments.
func Open(ctx context.Context, path string) (*listener.Run, error) {
	run, err := listener.Replay(ctx, Archive(path))
	if err != nil {
		return nil, err
	}
	if run.State().Application.UID == "" {
		return nil, fmt.Errorf("%s holds no run: it has no ApplicationStart", path)
	}
	return run, nil
}

// replayPatience is how long a replay waits for a bucket that is unavailable. Someone is waiting for a page.
const replayPatience = 15 * time.Second

// Archive is the path of an event log, local or in a bucket.
type Archive string

// Replay implements listener.Archive.
func (a Archive) Replay(ctx context.Context, visit func(events.Event) error) error {
	fsys, err := storage.For(string(a))
	if err != nil {
		return err
	}
	ctx = storage.WithPatience(ctx, replayPatience)
	files, err := a.files(ctx, fsys)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := replayFile(ctx, fsys, file.Path, visit); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return nil
}

func (a Archive) files(ctx context.Context, fsys storage.FS) ([]storage.File, error) {
	file, err := fsys.Stat(ctx, string(a))
	if !errors.Is(err, storage.ErrFolder) && !errors.Is(err, fs.ErrNotExist) {
		return []storage.File{file}, err
	}
	var files []storage.File
	err = fsys.Walk(ctx, storage.Query{Folder: string(a), Prefix: segmentPrefix, Flat: true}, func(f storage.File) error {
		if strings.HasSuffix(f.Path, segmentSuffix) {
			files = append(files, f)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no event log at %s: %w", a, fs.ErrNotExist)
	}
	slices.SortFunc(files, func(a, b storage.File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

func replayFile(ctx context.Context, fsys storage.FS, path string, visit func(events.Event) error) error {
	file, err := fsys.Open(ctx, storage.File{Path: path})
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	section := file.Section(0, file.File().Size)
	defer func() { _ = section.Close() }()
	var r io.Reader = section
	if strings.HasSuffix(path, gzipSuffix) {
		if r, err = gzip.NewReader(r); err != nil {
			return err
		}
	}
	// A shell's redirection on Windows saves the event stream with a byte-order mark.
	return readEvents(ctx, transform.NewReader(r, unicode.BOMOverride(transform.Nop)), visit)
}

func cutShort(line []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(&struct{}{}), io.ErrUnexpectedEOF)
}

// readEvents passes each event to visit. It ignores an incomplete last line, which a writer leaves when it
// is killed.
func readEvents(ctx context.Context, r io.Reader, visit func(events.Event) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, bufferBytes), maxLineBytes)
	started := false
	var broken error
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if broken != nil {
			return broken
		}
		e, err := events.ParseLine(lines.Bytes())
		_, isStart := e.(events.LogStart)
		switch {
		case isStart && err != nil:
			return err
		case isStart:
			started = true
		case !started:
			return fmt.Errorf("it is not a DAGJob event log: line %d is not a LogStart event", number)
		case errors.Is(err, events.ErrUnknownKind):
		case err != nil:
			if broken = fmt.Errorf("line %d: %w", number, err); !cutShort(lines.Bytes()) {
				return broken
			}
		default:
			if err := visit(e); err != nil {
				return err
			}
		}
	}
	return errors.Join(lines.Err(), ctx.Err())
}
