package protocol

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/iotest"

	"github.com/fxamacker/cbor/v2"
	"github.com/google/go-cmp/cmp"

	"dagjob.dev/dagjob/internal/dag"
)

func TestMessagesEndWhereTheLibrarySaysHoweverTheyArrive(t *testing.T) {
	stream, err := os.ReadFile("testdata/messages-v1.cbor")
	if err != nil {
		t.Fatal(err)
	}
	// The large message would take hours if each of its bytes made the reader start over.
	large, _ := cbor.Marshal([]any{cbor.Tag{Number: 1000, Content: -1.5}, make([]Block, 500_000)})
	stream = append(large, stream...)
	for _, in := range []io.Reader{bytes.NewReader(stream), iotest.OneByteReader(bytes.NewReader(stream))} {
		frames := framer{in: in, buffer: new(bytes.Buffer)}
		for rest := stream; len(rest) > 0; {
			var want cbor.RawMessage
			if rest, err = decoding.UnmarshalFirst(rest, &want); err != nil {
				t.Fatal(err)
			}
			if got, err := frames.next(len(want)); !bytes.Equal(got, want) {
				t.Fatalf("got %d bytes and %v, want %d", len(got), err, len(want))
			}
		}
	}
	frames := framer{in: bytes.NewReader(large), buffer: new(bytes.Buffer)}
	if _, err := frames.next(len(large) - 1); !errors.Is(err, errTooLarge) {
		t.Errorf("a message past the limit gave %v", err)
	}
}

func TestHeldOutputsArriveAsAnInventory(t *testing.T) {
	var held HeldOutputs
	want := Inventory{Epoch: 3, Tasks: []Task{{ID: 9}}, Leaving: true}
	for i := range 300 {
		output := Output{Task: FirstTaskID(3) + TaskID(i), Stage: i, Digest: 1 << 63, Totals: dag.Totals{Records: 2}, Records: []string{"\xff"}}
		if held.Put(&output); i%7 == 0 {
			held.Delete(output.Task)
		} else {
			want.Held = append(want.Held, output)
		}
	}
	near, far := net.Pipe()
	defer far.Close()
	go func() {
		_ = SendInventory(NewConn(near), &Inventory{Epoch: 3, Tasks: []Task{{ID: 9}}, Leaving: true}, held.Snapshot())
	}()
	got, err := Receive[Inventory](NewConn(far))
	if diff := cmp.Diff(&want, got); diff != "" {
		t.Error(err, diff)
	}
}
