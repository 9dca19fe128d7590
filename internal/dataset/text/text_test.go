package text_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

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

func TestTextSpellings(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"plain":      "é\n\nb\n",
		"open-ended": "é\n\nb",
		"crlf":       "é\r\n\r\nb\r\n",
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
		"quick.bz2":     {"BZh11AY&SY...", "is bzip2"},
		"sheet.xlsx":    {"PK\x03\x04...", "export it as CSV"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := TryRead(t.Context(), ReadStep(Put(t, root+"/"+name, c.content), dag.Format{}, 0))
			WantFinal(t, err, fault.BadInput, root+"/"+name, c.want)
		})
	}
}

func TestBrokenJSONIsLocated(t *testing.T) {
	good := strings.Repeat("{\"a\":1}\r\n", 60_000)
	content := fileformat.UTF8Mark + good + "{\"a\":\n" + good
	root := t.TempDir()
	extractor := record.NewExtractor([]dag.Field{{Path: "a"}})
	extract := WriterFunc(func(batch []byte) error {
		for _, line := range Lines(string(batch)) {
			if _, err := extractor.Extract([]byte(line)); err != nil {
				return err
			}
		}
		return nil
	})
	for _, path := range []string{Put(t, root+"/a.jsonl", content), Put(t, root+"/a.jsonl.gz", Gzipped(content))} {
		for _, partitions := range []int{1, 3} {
			err := Scan(t.Context(), ReadStep(path, dag.Format{}, partitions), func() io.Writer { return extract })
			WantFinal(t, err, fault.BadInput, path+", line 60001:", `{"a":`)
		}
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
	path := t.TempDir() + "/f"
	bits := rapid.SampledFrom([]string{"\n", "\n", "\r\n", "\r", "a", "bcd", fileformat.UTF8Mark, strings.Repeat("x", text.TailBytes-1)})
	rapid.Check(t, func(t *rapid.T) {
		checkTextSplits(t, path, strings.Join(rapid.SliceOf(bits).Draw(t, "text"), ""), rapid.IntRange(0, 40).Draw(t, "partitions"))
	})
}

func FuzzTextSplits(f *testing.F) {
	path := f.TempDir() + "/f"
	f.Add("a\r\n\nbc\nd", uint8(3))
	f.Fuzz(func(t *testing.T, content string, partitions uint8) {
		// The first line keeps the rest from passing for another encoding.
		checkTextSplits(t, path, "a"+content, int(partitions))
	})
}
