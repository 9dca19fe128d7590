package corpus

import (
	"os"
	"testing"
	"testing/fstest"
)

func summarize(t *testing.T, files map[string]string) (Digest, bool) {
	t.Helper()
	tree, folder := fstest.MapFS{}, t.TempDir()
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(folder, tree); err != nil {
		t.Fatal(err)
	}
	digest, sorted, err := Summarize(folder)
	if err != nil {
		t.Fatal(err)
	}
	return digest, sorted
}

func TestSummarizeTellsWrongAnswersFromOtherLayouts(t *testing.T) {
	want, _ := summarize(t, map[string]string{"all": "a\t1\nb\t20000000\n"})
	for name, c := range map[string]struct {
		files        map[string]string
		same, sorted bool
	}{
		"other files":   {map[string]string{"p0": "a\t1\n", "p1": "b\t20000000\n", "_SUCCESS": "x", ".crc": "y"}, true, true},
		"other order":   {map[string]string{"p0": "b\t20000000\n", "p1": "a\t1\n"}, true, false},
		"JSON":          {map[string]string{"p0": `{"k":"a","n":1}` + "\n" + `{"k":"b","n":20000000}` + "\n"}, true, true},
		"wrong value":   {map[string]string{"p0": "a\t2\nb\t20000000\n"}, false, true},
		"lost record":   {map[string]string{"p0": "a\t1\n"}, false, true},
		"double record": {map[string]string{"p0": "a\t1\na\t1\nb\t20000000\n"}, false, true},
	} {
		if got, sorted := summarize(t, c.files); (got == want) != c.same || sorted != c.sorted {
			t.Errorf("%s: same %t, sorted %t", name, got == want, sorted)
		}
	}
}
