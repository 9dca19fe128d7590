package dataset

import (
	"context"
	"errors"
	"slices"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// ErrReadAgain means that a file proved unreadable after some of its records had been written. The caller
// must discard all that it was given, rejects too, and call Read again.
var ErrReadAgain = errors.New("the partition must be read again without its unreadable files")

// Tolerance reads one partition of a step that sets bad records and unreadable files aside.
type Tolerance struct {
	// Reject takes a record or a file's path, and why it is left out. An error from it ends the read.
	Reject func(input []byte, why error) error

	unreadable unreadableFiles
	// given counts the writes and rejects so far. spoiled means that some came from an unreadable file.
	given   int
	spoiled bool
}

// Read is the package's Read, without the records and files that it rejects.
func (t *Tolerance) Read(ctx context.Context, step *dag.Step, splits block.Reader, partition int, out table.Stream, m *events.TaskMetrics) (err error) {
	if t.unreadable == nil {
		if t.unreadable, err = readUnreadable(ctx, splits); err != nil {
			return err
		}
	}
	t.spoiled = false
	if err = read(ctx, step, dag.Scan{}, splits, partition, countingStream{out, &t.given}, t, m); err == nil && t.spoiled {
		return ErrReadAgain
	}
	return err
}

// withoutUnreadable rejects the files that are known to be unreadable. Of a file in several pieces, the
// partition with the first one does so. A nil Tolerance keeps all pieces.
func (t *Tolerance) withoutUnreadable(pieces split) (_ split, err error) {
	if t == nil {
		return pieces, nil
	}
	pieces = slices.DeleteFunc(pieces, func(p fileformat.Piece) bool {
		damage, found := t.unreadable[p.Path]
		if found && p.Start == 0 && err == nil {
			err = t.Reject([]byte(p.Path), damage.err())
		}
		return found
	})
	return pieces, err
}

// readPiece opens a piece and reads it. With a Tolerance, it rejects what cannot be read.
func (t *Tolerance) readPiece(open func(func(*fileformat.Input) error) error, p fileformat.Piece, read fileformat.PieceReader) error {
	if t == nil {
		return open(func(in *fileformat.Input) error { return read(in, p) })
	}
	before := t.given
	err := open(func(in *fileformat.Input) error {
		in.SetAside = func(bad *record.Error) error {
			t.given++
			return t.Reject(bad.Record, bad)
		}
		return read(in, p)
	})
	// Other partitions have used the rest of a divided file, so it cannot be left out any more.
	if p.Start > 0 || p.End < p.Size || !t.unreadable.note(p.Path, err) {
		return err
	}
	if t.spoiled = t.spoiled || t.given > before; t.spoiled {
		return nil
	}
	return t.Reject([]byte(p.Path), t.unreadable[p.Path].err())
}

// damage is what is wrong with the content of a file. Its CBOR keys are a stored format.
type damage struct {
	Reason  fault.Reason `cbor:"1,keyasint"`
	Message []byte       `cbor:"2,keyasint"`
}

func (d damage) err() error { return fault.Finalf(d.Reason, "%s", d.Message) }

// unreadableFiles is keyed by path.
type unreadableFiles map[string]damage

// asDamage gives nil unless an error is about a file's content. One of the storage says nothing about that.
func asDamage(err error) *damage {
	if known, ok := errors.AsType[*fault.Error](err); ok && (known.Reason == fault.BadInput || known.Reason == fault.LimitExceeded) {
		return &damage{known.Reason, []byte(err.Error())}
	}
	return nil
}

// note reports whether an error shows a file to be unreadable, and remembers the first that did.
func (u unreadableFiles) note(path string, err error) bool {
	found := asDamage(err)
	if _, known := u[path]; found != nil && !known {
		u[path] = *found
	}
	return found != nil
}

// skipBadRecords is the listing's fileformat.Input.SetAside. The task that reads a record rejects it.
func skipBadRecords(*record.Error) error { return nil }

type countingStream struct {
	table.Stream
	writes *int
}

func (s countingStream) Write(lines []byte) (int, error) {
	*s.writes++
	return s.Stream.Write(lines)
}

func (s countingStream) WriteRows(batch *table.Batch) error {
	*s.writes++
	return s.Stream.WriteRows(batch)
}

// Pieces lists what one partition of a read or list step covers.
func Pieces(ctx context.Context, splits block.Reader, partition int) ([]fileformat.Piece, error) {
	return readSplit(ctx, splits, partition)
}
