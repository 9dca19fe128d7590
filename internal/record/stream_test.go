package record

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

// stream refuses a Write that breaks the rule of record streams.
type stream struct {
	data   []byte
	writes int
}

func (s *stream) Write(batch []byte) (int, error) {
	if !bytes.HasSuffix(batch, []byte("\n")) {
		return 0, errors.New("a Write does not end with a whole record")
	}
	s.data, s.writes = append(s.data, batch...), s.writes+1
	return len(batch), nil
}

func FuzzFramer(f *testing.F) {
	f.Add([]byte("a\n\nbc\r\nlast"), uint32(1))
	f.Add([]byte("a\n\nbc\n"), uint32(2))
	f.Add([]byte{}, uint32(0))
	f.Add([]byte("a\n"+strings.Repeat("x", 3*BatchBytes)+"\nb\n"), uint32(2*BatchBytes))
	f.Fuzz(func(t *testing.T, input []byte, size uint32) {
		want := slices.Clone(input)
		if len(want) > 0 && want[len(want)-1] != '\n' {
			want = append(want, '\n')
		}
		var written, read stream
		var readers []io.Reader
		writer, reader := NewFramer(&written), NewFramer(&read)
		for chunk := range slices.Chunk(input, int(size)+1) {
			readers = append(readers, bytes.NewReader(chunk))
			if n, err := writer.Write(chunk); n != len(chunk) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(chunk), err)
			}
		}
		n, err := reader.ReadFrom(iotest.DataErrReader(io.MultiReader(readers...)))
		if err := errors.Join(err, writer.Close(), reader.Close()); err != nil || n != int64(len(input)) {
			t.Fatalf("read %d of %d bytes: %v", n, len(input), err)
		}
		if !bytes.Equal(written.data, want) || !bytes.Equal(read.data, want) {
			t.Errorf("got %.99q and %.99q, want %.99q", written.data, read.data, want)
		}
	})
}

func TestRecordLimit(t *testing.T) {
	long := make([]byte, dag.MaxRecordBytes+1)
	for name, add := range map[string]func([]byte) error{
		"framer": func(record []byte) error {
			_, err := NewFramer(io.Discard).Write(record)
			return err
		},
		"batcher": NewBatcher(io.Discard).Add,
	} {
		if err := add(long[1:]); err != nil {
			t.Errorf("%s refused a record at the limit: %v", name, err)
		}
		var failure *fault.Error
		if err := add(long); !errors.As(err, &failure) || failure.Reason != fault.LimitExceeded || !strings.Contains(err.Error(), "64 MiB") {
			t.Errorf("%s gave %v for a record over the limit", name, err)
		}
	}
}

func TestFramerPassesOnAReadError(t *testing.T) {
	var out stream
	_, err := NewFramer(&out).ReadFrom(io.MultiReader(strings.NewReader("whole\nbroken o"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	if !errors.Is(err, io.ErrUnexpectedEOF) || string(out.data) != "whole\n" {
		t.Errorf("got %q and %v", out.data, err)
	}
}

func TestBatcherWritesInBatches(t *testing.T) {
	const records = BatchBytes
	var out stream
	b := NewBatcher(&out)
	for range records {
		if err := b.Add([]byte("ab")); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(b.AddBatch([]byte("c\n\n")), b.Flush(), b.Flush()); err != nil {
		t.Fatal(err)
	}
	if string(out.data) != strings.Repeat("ab\n", records)+"c\n\n" || out.writes != 3 {
		t.Errorf("got %d bytes in %d writes", len(out.data), out.writes)
	}
}
