package shuffle

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
)

func TestSurveyOnAVolume(t *testing.T) {
	store := t.TempDir()
	testSurvey(t, store, func(folder string) {
		check(t, os.WriteFile(filepath.Join(store, folder, "7-107"), []byte("torn"), 0o600))
		check(t, os.WriteFile(filepath.Join(store, folder, "notes.txt"), nil, 0o600))
	})
}

// testSurvey has a DAGJob resume from one whose stages were numbered otherwise.
func testSurvey(t *testing.T, store string, litter func(folder string)) {
	old := newManager(t, 1, job(store))
	full, empty := write(t, old, 0, block.Segment{Bucket: 4, Data: []byte("kept")}), write(t, old, 1)
	outdated := protocol.Output{Task: 5, Stage: 1}
	check(t, old.Upload(t.Context(), []protocol.Output{full.output, empty.output, outdated}))
	litter("uid/000000000000000a")

	welcome := job(store)
	welcome.UID, welcome.Ancestors = "heir", []string{"childless", "uid"}
	welcome.Plan.Stages = []dag.Stage{{Fingerprint: 0xc}, {Fingerprint: 0xa}}
	heir := newManager(t, 1, welcome)
	own := protocol.Output{Task: 900, Partition: 3}
	check(t, heir.Upload(t.Context(), []protocol.Output{own}))
	survey := func() []protocol.Output {
		found, err := heir.Survey(t.Context())
		check(t, err)
		slices.SortFunc(found, func(a, b protocol.Output) int { return int(a.Task) - int(b.Task) })
		return found
	}
	want := []protocol.Output{full.output, empty.output, own}
	want[0].Stage, want[1].Stage = 1, 1
	want[0].Stored, want[1].Stored, want[2].Stored = protocol.InStore-2, protocol.InStore-2, protocol.InStore
	if found := survey(); !reflect.DeepEqual(found, want) {
		t.Fatalf("found %+v, want %+v", found, want)
	}
	inherited := heir.NewReader(1, 0, []protocol.Block{full.at(protocol.InStore - 2)}, &Traffic{})
	got, err := read(t.Context(), inherited, block.Across(inherited, 0, 9))
	check(t, err)
	expect(t, got, full.segments)

	check(t, SweepStore(t.Context(), store, "uid"))
	if found := survey(); !reflect.DeepEqual(found, want[2:]) {
		t.Errorf("after the sweep found %+v", found)
	}
	_, err = read(t.Context(), inherited, block.Across(inherited, 0, 9))
	expectFetchError(t, err, full.at(protocol.InStore-2), "the store")
}

const sample = "testdata/version1/uid/000000000000000a/0-100"

func TestOpensVersion1(t *testing.T) {
	store, err := filepath.Abs("testdata/version1")
	check(t, err)
	m := newManager(t, 1, job(store))
	found, err := m.Survey(t.Context())
	check(t, err)
	want := []protocol.Output{{Task: 100, Digest: 7, Totals: dag.Totals{Records: 3}, Bytes: 6, Stored: protocol.InStore}}
	if !reflect.DeepEqual(found, want) {
		t.Fatalf("found %+v", found)
	}
	got, err := readAll(t.Context(), m, protocol.Block{Task: 100, Holder: protocol.InStore})
	check(t, err)
	expect(t, got, []block.Segment{{Bucket: 0, Data: []byte("b\n")}, {Bucket: 2, Data: []byte("a\n")}, {Bucket: 2, Data: []byte("c\n")}})
}

func TestRefusesANewerVersion(t *testing.T) {
	content, err := os.ReadFile(sample)
	check(t, err)
	content[len(content)-len(magic)-4] = 2
	if _, err := readTrailer(bytes.NewReader(content), int64(len(content))); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("got %v", err)
	}
}

func FuzzBlock(f *testing.F) {
	content, err := os.ReadFile(sample)
	check(f, err)
	f.Add(content, uint32(0), false)
	f.Add(content, uint32(2), true)
	f.Fuzz(func(t *testing.T, content []byte, lo uint32, resealed bool) {
		content = slices.Clone(content)
		if resealed {
			reseal(content)
		}
		file := bytes.NewReader(content)
		trailer, err := readTrailer(file, file.Size())
		if err != nil {
			return
		}
		x := trailer.index()
		if x.start < 0 || x.start+int64(x.segments)*entryBytes > file.Size() {
			t.Fatalf("accepted the index %+v in %d bytes", x, file.Size())
		}
		for i := range x.pages {
			from := int(x.start) + i*pageBytes
			x.pages[i].Sum = xxh3.Hash(content[from:min(from+pageBytes, int(x.start)+x.segments*entryBytes)])
		}
		_ = (&walker{extentBytes: 4}).walk(file, &x, lo, math.MaxUint32, func(run extent) error {
			if run[0].offset < 0 || run[0].offset+int64(run.bytes()) > x.start || run[0].bucket < lo {
				t.Fatalf("walked to %+v in %d bytes of segments", run, x.start)
			}
			return nil
		})
	})
}

// reseal mends the trailer's checksum, so that fuzzing reaches what lies behind it.
func reseal(content []byte) {
	if end := len(content) - footerBytes; end >= 0 {
		if start := end - int(le.Uint32(content[end+8:])); start >= 0 {
			le.PutUint64(content[end:], xxh3.Hash(content[start:end]))
		}
	}
}
