package dataset

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
)

func csvWith(delimiter string, header bool, columns ...string) dag.Format {
	return dag.Format{Type: dag.CSV, Delimiter: delimiter, Header: header, Columns: named(columns...)}
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,note\n1,\"a,\n\"\"b\"\"\"\n2,\n3,5\" é\n"
	want := []string{`{"id":"1","note":"a,\n\"b\""}`, `{"id":"2","note":null}`, `{"id":"3","note":"5\" é"}`}
	rows := func(d, end string) string {
		return "1" + d + "\"a,\n\"\"b\"\"\"" + end + "2" + d + end + "3" + d + "5\" é"
	}
	root := t.TempDir()
	for name, c := range map[string]struct {
		content string
		format  dag.Format
	}{
		"clean":        {clean, csvFormat},
		"packed.gz":    {gzipped(clean), csvFormat},
		"excel":        {utf8Mark + "id,note\r\n" + rows(",", "\r\n") + "\r\n", csvFormat},
		"mac":          {"id,note\r" + rows(",", "\r"), csvFormat},
		"mac-ended":    {"id,note\r" + rows(",", "\r") + "\n", csvFormat},
		"doubled-cr":   {"id,note\r\r\n" + rows(",", "\r\r\n"), csvFormat},
		"blank-rows":   {"\n,\nid,note\n \n" + rows(",", "\n\n,\n") + "\n,,,\n\n", csvFormat},
		"all-quoted":   {"\"id\",\"note\"\n\"1\",\"a,\n\"\"b\"\"\"\n\"2\",\"\"\n\"3\",\"5\"\" é\"", csvFormat},
		"spaced-names": {" id ,note \n" + rows(",", "\n"), csvFormat},
		"spaced":       {"id, \"note\"\n" + rows(", ", "\n"), csvFormat},
		"padded":       {"id,note,,\n" + rows(",", ",,\n") + ",,", csvFormat},
		"semicolon":    {"id;note\n" + rows(";", "\n"), csvWith(";", true)},
		"wide-mark":    {"id§note\n" + rows("§", "\n"), csvWith("§", true)},
		"sep-line":     {"sep=;\nid;note\n" + rows(";", "\n"), csvFormat},
		"tabs.tsv":     {"id\tnote\n" + rows("\t", "\n"), csvFormat},
		"no-header":    {rows(",", "\n"), csvWith("", false, "id", "note")},
		"titled":       {"Sales; 2024\n\nBy id,\nID,Note\n" + rows(",", "\n"), csvWith("", true, "id", "note")},
		"picked":       {"x,x,id,note\n,," + rows(",", "\n,,"), csvWith("", true, "id", "note")},
	} {
		t.Run(name, func(t *testing.T) {
			path := put(t, root+"/"+name, c.content)
			for _, partitions := range []int{0, 2, 3, 7, 100} {
				same(t, readAll(t, path, c.format, partitions), want)
			}
		})
	}
}

func TestCSVNames(t *testing.T) {
	path := t.TempDir() + "/f"
	same(t, readAll(t, put(t, path, ",a,b\n0,x,y\n"), csvFormat, 0), []string{`{"_c0":"0","a":"x","b":"y"}`})
	same(t, readAll(t, path, csvWith("", true, "b", "a"), 0), []string{`{"b":"y","a":"x"}`})
	same(t, readAll(t, put(t, path, "x,\n"), csvWith("", false), 0), []string{`{"_c0":"x","_c1":null}`})
	same(t, readAll(t, put(t, path, "full name\na;b\n"), csvWith(",", true), 0), []string{`{"full name":"a;b"}`})
	same(t, readAll(t, put(t, path, "a,5\" b\r1,2\r"), csvFormat, 0), []string{`{"a":"1","5\" b":"2"}`})
	same(t, readAll(t, put(t, path, "x\ry\nz\n"), csvWith("", false), 0), []string{`{"_c0":"x\ry"}`, `{"_c0":"z"}`})
	for _, empty := range []string{"", "\n\n", "a,b", utf8Mark} {
		same(t, readAll(t, put(t, path, empty), csvFormat, 2), nil)
	}
}

func TestBadCSVNamesThePlace(t *testing.T) {
	root := t.TempDir()
	for name, c := range map[string]struct {
		content string
		format  dag.Format
		want    string
	}{
		"short-row":            {"a,b\n1,\"x\ny\"\n\n3\n", csvFormat, "line 5: the row has 1 cells, not 2"},
		"long-row.gz":          {gzipped("a,b\n1,2\n3,4,5\n"), csvFormat, "line 3: the row has 3 cells"},
		"semicolons":           {"a;b\n1,5;2\n", csvFormat, `line 1: the row holds ";" but not the delimiter ",": set delimiter: ";"`},
		"commas":               {"a,b\n1,2\n", csvWith(";", true), `set delimiter: ","`},
		"tabs-picked":          {"a\tb\n1\t2\n", csvWith("", true, "a"), `set delimiter: "\t"`},
		"no-header":            {"1|2\n", csvWith("", false), `set delimiter: "|"`},
		"quoted-other":         {"\"a\";\"b\"\n", csvFormat, `line 1: ";" follows a closing quote`},
		"open-quote":           {"a,b\n1,2\n3,\"x\n4,5\n", csvFormat, "line 3: a quote opens a cell"},
		"stray-quote":          {"a,b\n1,\"x\"y\"\n", csvFormat, `line 2: "y" follows a closing quote`},
		"title":                {"Report\n\na,b\n1,2\n", csvFormat, `line 1: "Report" seems to be a title`},
		"padded-title":         {"Report,\na,b\n1,2\n", csvFormat, "seems to be a title"},
		"two-headers":          {"Who,,What,\na,b,c,d\n1,2,3,4\n", csvFormat, `"Who  What" seems to be a title`},
		"two-titles":           {"Report\nBy Ann\na,b\n1,2\n", csvFormat, "if the first is a title"},
		"title-and-semicolons": {"Report\na;b\n1;2\n", csvFormat, "set delimiter"},
		"twice":                {"a,a\n1,2\n", csvFormat, `line 1: the header has the name "a" twice`},
		"twice-picked":         {"a,a\n1,2\n", csvWith("", true, "a"), `two columns are named "a"`},
		"missing":              {"Title\na,b\n1,2\n", csvWith("", true, "a", "c"), `line 2: there is no column "c" among ["a" "b"]`},
		"too-few-names":        {"1,2\n", csvWith("", false, "a"), "has 2 cells but columns names 1"},
		"latin-1":              {"a,b\n1,2\n3,caf\xe9\n", csvFormat, "line 3: the text is not UTF-8"},
		"mixed-ends":           {"a,b\r1,2\n", csvFormat, "line 1: the header holds a line break"},
		"bare-utf16":           {"a\x00,\x00b\x00\n\x00", csvFormat, "UTF-16"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, partitions := range []int{1, 3} {
				_, err := tryRead(t.Context(), readStep(put(t, root+"/"+name, c.content), c.format, partitions))
				wantFinal(t, err, fault.BadInput, root+"/"+name, c.want)
			}
		})
	}
}

// tableOf writes rows with encoding/csv, and gives the objects that they should read as.
func tableOf(t tester, rows [][]string) (content string, want []map[string]string) {
	var text strings.Builder
	must(t, csv.NewWriter(&text).WriteAll(append([][]string{{"a", "b"}}, rows...)))
	for _, row := range rows {
		if row[0] != "" || row[1] != "" {
			want = append(want, map[string]string{"a": row[0], "b": row[1]})
		}
	}
	return text.String(), want
}

func objects(t tester, records []string) []map[string]string {
	all := make([]map[string]string, len(records))
	for i, rec := range records {
		must(t, json.Unmarshal([]byte(rec), &all[i]))
	}
	return all
}

var awkwardBits = []string{"", "x", ",", "\"", "\n", "\r\n", "\r", " ", "\t", "\\", "é", "\x01", "1,2\n", "\",\"", "=1+1"}

func awkwardText() *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(awkwardBits), 0, 4), func(bits []string) string { return strings.Join(bits, "") })
}

func TestAnySplitGivesTheSameRows(t *testing.T) {
	path := t.TempDir() + "/f"
	rapid.Check(t, func(t *rapid.T) {
		content, want := tableOf(t, rapid.SliceOf(rapid.SliceOfN(awkwardText(), 2, 2)).Draw(t, "rows"))
		same(t, objects(t, readAll(t, put(t, path, content), csvFormat, rapid.IntRange(0, 30).Draw(t, "partitions"))), want)
	})
}

// Files of this size are cut by probing, and by scanning where a probe sees no quote.
func TestLargeCSVIsReadInParallel(t *testing.T) { testLargeCSV(t, t.TempDir()) }

func testLargeCSV(t *testing.T, root string) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, note := range map[string]func(row int) string{
		"quotes": func(int) string {
			return strings.Repeat(awkwardBits[random.IntN(len(awkwardBits))], 30) + awkwardBits[random.IntN(len(awkwardBits))]
		},
		"plain": func(int) string { return strings.Repeat("plain", 10) },
		"table-in-a-cell": func(row int) string {
			if row == 9000 {
				return strings.Repeat("1,2\n", 50_000)
			}
			return strings.Repeat("plain", 10)
		},
	} {
		var rows [][]string
		for i := range 20_000 {
			rows = append(rows, []string{fmt.Sprint(i), note(i)})
		}
		content, want := tableOf(t, rows)
		partitions, err := readPartitions(t.Context(), readStep(put(t, root+"/"+name, content), csvFormat, 6))
		must(t, err)
		got := objects(t, slices.Concat(partitions...))
		same(t, len(got), len(want))
		for i := range want {
			if got[i]["a"] != want[i]["a"] || got[i]["b"] != want[i]["b"] {
				t.Fatalf("%s: row %d is %.80q, want %.80q", name, i, got[i], want[i])
			}
		}
		for p, records := range partitions {
			if len(records) > len(want)/3 {
				t.Fatalf("%s: partition %d has %d of %d rows", name, p, len(records), len(want))
			}
		}
	}
}

func TestAGuessedCutIsChecked(t *testing.T) {
	filler := strings.Repeat("1,2\n", 3*quoteFreeBytes/4)
	prose := strings.Repeat("one\ntwo, three\n", quoteFreeBytes/5)
	for content, wrong := range map[string]bool{
		"a,b\n" + filler: false, "a,b\n0,\"" + prose + "\"\n1,2\n": false, "a,b\n0,\"" + filler + "\"\n": true,
	} {
		path := put(t, t.TempDir()+"/f", content)
		fsys := destinationAt(t, path).fs
		file, err := fsys.Stat(t.Context(), path)
		must(t, err)
		err = withInput(t.Context(), fsys.Open, file, func(in *input) error {
			cuts := []int64{file.Size / 2}
			must(t, alignCSV(in, csvFormat, cuts, 0))
			same(t, content[cuts[0]-1:cuts[0]+4], "\n1,2\n")
			return newPieceReader(csvFormat, &counter{ctx: t.Context(), dst: io.Discard})(in, piece{file, 0, cuts[0]})
		})
		if wrong {
			wantFinal(t, err, fault.BadInput, "line 2", "partitions: 1")
		} else {
			must(t, err)
		}
	}
}

// FuzzCSVParser compares with encoding/csv on all that it accepts, and checks that a probe of any
// tail of a valid file finds the start of a row.
func FuzzCSVParser(f *testing.F) {
	f.Add("a,b\n\"1\n\"\"\",2\n\n\"\n,\",\"\"\n3,\n", uint8(5))
	f.Add("a\"b,\"c\"\n\"\n\"\n\"x\"y", uint8(0))
	f.Fuzz(func(t *testing.T, content string, cut uint8) {
		parser := csvParser{dialect: dialect{delimiter: []byte{','}, lineEnd: '\n'}}
		parser.reset(iotest.OneByteReader(strings.NewReader(content)), 0)
		var rows [][]string
		var ends []int
		err := parser.next()
		for ; err == nil; err = parser.next() {
			var row []string
			for _, c := range parser.cells {
				row = append(row, string(c.appendValue(nil)))
			}
			if ends = append(ends, int(parser.rowEnd())); string(parser.row()) != "\n" {
				rows = append(rows, row)
			}
		}
		valid, from := errors.Is(err, io.EOF), min(int(cut), len(content))
		if n, ok := parser.probe([]byte(content[from:])); valid && ok && !slices.Contains(ends, from+n) {
			t.Fatalf("the probe found %d, but rows end at %v", from+n, ends)
		}
		reference := csv.NewReader(strings.NewReader(content))
		reference.FieldsPerRecord = -1
		// encoding/csv rewrites CRLF inside cells.
		if want, err := reference.ReadAll(); err == nil && !strings.Contains(content, "\r") {
			same(t, valid, true)
			same(t, rows, want)
		}
	})
}

func TestSavedCSVRoundTrips(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(awkwardText().Filter(func(s string) bool { return s != "" }), 1, 3, rapid.ID).Draw(t, "names")
		var records strings.Builder
		var want []map[string]string
		for _, row := range rapid.SliceOfN(rapid.SliceOfN(awkwardText(), len(names), len(names)), 1, 5).Draw(t, "rows") {
			object := map[string]string{}
			for i, name := range names {
				object[name] = row[i]
			}
			must(t, json.NewEncoder(&records).Encode(object))
			want = append(want, object)
		}
		s := newSave(root, fmt.Sprint(rand.Uint64()), true)
		s.Step.Format = csvWith(rapid.SampledFrom([]string{"", "\t", "§"}).Draw(t, "delimiter"), true)
		save(t, s, records.String())
		same(t, objects(t, readAll(t, root, s.Step.Format, 0)), want)
	})
}

func TestSavedCSV(t *testing.T) {
	for _, c := range []struct {
		format        dag.Format
		records, want string
	}{
		{csvFormat, "{\"b\":1.50,\"a\":\"x,\\\"\"}\n\n{\"a\":{\"k\": [1]}}\n{\"b\":null}\n", "b,a\n1.50,\"x,\"\"\"\n,\"{\"\"k\"\":[1]}\"\n\"\",\n"},
		{csvWith(";", true, "u.id", "n"), "{\"n\":true,\"u\":{\"id\":7},\"other\":1}\n", "u.id;n\n7;true\n"},
		{csvWith("", true, "word", "n"), "a,b\t2\nc\n", "word,n\n\"a,b\",2\nc,\n"},
		{csvWith("", true, "word", "n"), "", "word,n\n"},
		{csvFormat, "\na\n\nb\n", "_c0\n\"\"\na\n\"\"\nb\n"},
		{csvWith("", true, "word"), "\n", "word\n\"\"\n"},
		{csvWith("", true, "word"), "\n{\"word\":1}\n\n", "word\n1\n"},
		{csvFormat, "\na\t2\n\n", "_c0,_c1\na,2\n"},
		{csvFormat, "a\t2\n", "_c0,_c1\na,2\n"},
		{csvWith("", false), "=1+1\t-2\n", "=1+1,-2\n"},
	} {
		s := newSave(t.TempDir(), "A", false)
		s.Step.Format = c.format
		save(t, s, c.records)
		wantResult(t, s.Step.Path, "A", map[string]string{"part-00000.csv": c.want})
	}
}

func TestPartsWithoutAHeaderMustAgree(t *testing.T) {
	const ab, ba = `{"a":1,"b":2}` + "\n", `{"b":2,"a":1}` + "\n"
	s := newSave(t.TempDir(), "A", false)
	s.Step.Format = csvWith("", false)
	wantFinal(t, trySave(t.Context(), s, ab, "", ba), fault.BadInput, `["a" "b"]`, `["b" "a"]`, "columns")
	save(t, s, ab, "", ab+ba)
	wantResult(t, s.Step.Path, "A", map[string]string{"part-00000.csv": "1,2\n", "part-00002.csv": "1,2\n1,2\n"})
}
