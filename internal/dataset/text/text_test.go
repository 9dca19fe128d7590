package text_test

import (
	"archive/tar"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/text"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

func zstded(t Tester, text string) string {
	encoder, err := zstd.NewWriter(nil)
	Must(t, err)
	return string(encoder.EncodeAll([]byte(text), nil))
}

func zlibbed(t Tester, text string) string {
	var packed strings.Builder
	w := zlib.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	Must(t, errors.Join(err, w.Close()))
	return packed.String()
}

func tarred(t Tester, text string) string {
	var packed strings.Builder
	w := tar.NewWriter(&packed)
	Must(t, errors.Join(w.AddFS(fstest.MapFS{"a.csv": {Data: []byte(text)}}), w.Close()))
	return packed.String()
}

// bzipped is what Python's bz2 makes of "é\n\nb\n".
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x3d\xbf\x85\xaa\x00\x00\x02\xc1\x14\x00\x10\x10\x00\x00\x20\x08\x00\x20\x00\x21\x99\x03\x34\xd1\x13\x1c\x5d\xc9\x14\xe1\x42\x40\xf6\xfe\x16\xa8"

func TestTextSpellings(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"plain":      "é\n\nb\n",
		"open-ended": "é\n\nb",
		"crlf":       "é\r\n\r\nb\r\n",
		"cr":         "é\r\rb\r",
		"cr-then-lf": "é\r\rb\r\n",
		"cr.gz":      Gzipped("é\r\rb"),
		"a.deflate":  zlibbed(t, "é\n\nb\n"),
		"a.bz2":      bzipped,
		"bom":        fileformat.UTF8Mark + "é\n\nb\n",
		"utf16le":    "\xff\xfe\xe9\x00\r\x00\n\x00\n\x00b\x00",
		"utf16be":    "\xfe\xff\x00\xe9\x00\n\x00\n\x00b\x00\n",
		"bom.GZ":     Gzipped(fileformat.UTF8Mark + "é\r\n\r\nb"),
		"members.gz": Gzipped("é\n") + Gzipped("\nb\n"),
		"frames.zst": zstded(t, "é\n\n") + zstded(t, "b\n"),
	} {
		path := Put(t, root+"/"+name, content)
		for partitions := range 14 {
			Same(t, append(ReadAll(t, path, dag.Format{}, partitions), name), []string{"é", "", "b", name})
		}
	}
}

func TestUnreadableText(t *testing.T) {
	root := t.TempDir()
	long := strings.Repeat("some words\n", 5000)
	gz, zst := Gzipped(long), zstded(t, long)
	for name, c := range map[string]struct{ content, want string }{
		"cut.gz":        {gz[:len(gz)/2], fmt.Sprint("truncated: it ends at byte ", len(gz)/2)},
		"no-trailer.gz": {gz[:len(gz)-8], "truncated"},
		"empty.gz":      {"", "truncated"},
		"checksum.gz":   {gz[:len(gz)-8] + "12345678", "not valid gzip"},
		"plain.gz":      {long, "not valid gzip"},
		"cut.zst":       {zst[:len(zst)-6], "truncated"},
		"stub.zst":      {zst[:2], "truncated"},
		"empty.zst":     {"", "truncated"},
		"plain.zst":     {long, "not valid zstd"},
		"packed.txt":    {gz, "end its name in .gz"},
		"bzip2":         {bzipped, "end its name in .bz2"},
		"cut.bz2":       {bzipped[:30], "truncated"},
		"cut.deflate":   {zlibbed(t, long)[:50], "truncated"},
		"a.json.snappy": {"\x00\x00\x00\x02\x00\x00\x00\x04\x02\x04a\n", "is Snappy"},
		"a.csv.lz4":     {"\x00\x00\x00\x02\x00\x00\x00\x03\x20a\n", "is LZ4"},
		"a.csv.xz":      {"\xfd7zXZ\x00...", "is xz"},
		"a.csv.tar":     {tarred(t, long), "is a tar archive"},
		"a.csv.tar.gz":  {Gzipped(tarred(t, long)), "is a tar archive"},
		"mixed-ends":    {strings.Repeat("a\r", 50_000) + "b\nc\n", "the same line end"},
		"sheet.xlsx":    {"PK\x03\x04...", "export it as CSV"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := TryRead(t.Context(), ReadStep(Put(t, root+"/"+name, c.content), dag.Format{}, 0))
			WantFinal(t, err, fault.BadInput, root+"/"+name, c.want)
		})
	}
}

func TestLongPackedTextIsReadWholeOrRefused(t *testing.T) {
	var content strings.Builder
	for i := range 300_000 {
		fmt.Fprintln(&content, i)
	}
	gz, path := Gzipped(content.String()), t.TempDir()+"/f.gz"
	Same(t, strings.Join(ReadAll(t, Put(t, path, gz), dag.Format{}, 0), "\n")+"\n" == content.String(), true)
	_, err := TryRead(t.Context(), ReadStep(Put(t, path, gz[:len(gz)-100]), dag.Format{}, 0))
	WantFinal(t, err, fault.BadInput, "truncated")
}

func TestBrokenJSONIsLocated(t *testing.T) {
	good := strings.Repeat("{\"a\":1}\r\n", 60_000)
	content := fileformat.UTF8Mark + good + "{\"a\":\n" + good
	root := t.TempDir()
	extractor := record.NewExtractor([]dag.Field{{Path: "a"}})
	extract := WriterFunc(func(batch []byte) error {
		for _, line := range Lines(string(batch)) {
			if _, err := extractor.Extract([]byte(line)); err != nil {
				return fmt.Errorf("a step: %w", &record.Error{Err: fault.Finalf(fault.BadInput, "broken"), Record: []byte(line)})
			}
		}
		return nil
	})
	for _, path := range []string{Put(t, root+"/a.jsonl", content), Put(t, root+"/a.jsonl.gz", Gzipped(content))} {
		for _, partitions := range []int{1, 3} {
			err := Scan(t.Context(), ReadStep(path, dag.Format{}, partitions), func() io.Writer { return extract })
			WantFinal(t, err, fault.BadInput, path+", line 60001: a step: broken")
			culprit, _ := errors.AsType[*record.Error](err)
			Same(t, string(culprit.Record), `{"a":`)
		}
	}
	for _, content := range []string{"[\n {\"a\":1}\n]\n", `[{"a":1}]`, "{\n \"a\": 1\n}\n"} {
		err := Scan(t.Context(), ReadStep(Put(t, root+"/a.json", content), dag.Format{}, 0), func() io.Writer { return extract })
		WantFinal(t, err, fault.BadInput, "a.json, line 1:", "format: JSON")
	}
}

func checkTextSplits(t Tester, path, content string, partitions int) {
	var want []string
	for _, line := range Lines(strings.TrimPrefix(content, fileformat.UTF8Mark)) {
		want = append(want, strings.TrimSuffix(line, "\r"))
	}
	Same(t, ReadAll(t, Put(t, path, content), dag.Format{}, partitions), want)
}

func TestAnySplitGivesTheSameLines(t *testing.T) {
	// In a part, a CR alone never ends a line.
	path := t.TempDir() + "/part-00000"
	bits := rapid.SampledFrom([]string{"\n", "\n", "\r\n", "\r", "a", "bcd", fileformat.UTF8Mark, strings.Repeat("x", text.TailBytes-1)})
	rapid.Check(t, func(t *rapid.T) {
		checkTextSplits(t, path, strings.Join(rapid.SliceOf(bits).Draw(t, "text"), ""), rapid.IntRange(0, 40).Draw(t, "partitions"))
	})
}

func FuzzTextSplits(f *testing.F) {
	path := f.TempDir() + "/part-00000"
	f.Add("a\r\n\nbc\nd", uint8(3))
	f.Fuzz(func(t *testing.T, content string, partitions uint8) {
		// The first line keeps the rest from passing for another encoding.
		checkTextSplits(t, path, "a"+content, int(partitions))
	})
}
