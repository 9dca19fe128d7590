package csv_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
)

// sparkName is how Spark names a part, without the partition's number.
const sparkName = "part-0000%d-0a1b2c3d-1111-2222-3333-444455556666-c000.csv"

func withQuoting(quote, escape string) dag.Format {
	return dag.Format{Type: dag.CSV, Header: true, Quote: &quote, Escape: escape}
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
		"clean":        {clean, CSVFormat},
		"packed.gz":    {Gzipped(clean), CSVFormat},
		"excel":        {fileformat.UTF8Mark + "id,note\r\n" + rows(",", "\r\n") + "\r\n", CSVFormat},
		"mac":          {"id,note\r" + rows(",", "\r"), CSVFormat},
		"mac-ended":    {"id,note\r" + rows(",", "\r") + "\n", CSVFormat},
		"doubled-cr":   {"id,note\r\r\n" + rows(",", "\r\r\n"), CSVFormat},
		"blank-rows":   {"\n,\nid,note\n \n" + rows(",", "\n\n,\n") + "\n,,,\n\n", CSVFormat},
		"all-quoted":   {"\"id\",\"note\"\n\"1\",\"a,\n\"\"b\"\"\"\n\"2\",\"\"\n\"3\",\"5\"\" é\"", CSVFormat},
		"spaced-names": {" id ,note \n" + rows(",", "\n"), CSVFormat},
		"spaced":       {"id, \"note\"\n" + rows(", ", "\n"), CSVFormat},
		"padded":       {"id,note,,\n" + rows(",", ",,\n") + ",,", CSVFormat},
		"semicolon":    {"id;note\n" + rows(";", "\n"), CSVWith(";", true)},
		"wide-mark":    {"id§note\n" + rows("§", "\n"), CSVWith("§", true)},
		"sep-line":     {"sep=;\nid;note\n" + rows(";", "\n"), CSVFormat},
		"tabs.tsv":     {"id\tnote\n" + rows("\t", "\n"), CSVFormat},
		"no-header":    {rows(",", "\n"), CSVWith("", false, "id", "note")},
		"titled":       {"Sales; 2024\n\nBy id,\nID,Note\n" + rows(",", "\n"), CSVWith("", true, "id", "note")},
		"backslashes":  {"id,note\n1,\"a,\n\\\"b\\\"\"\n2,\n3,\"5\\\" é\"\n", withQuoting(`"`, `\`)},
		"apostrophes":  {"id,note\n1,'a,\n\"b\"'\n2,''\n3,5\" é\n", withQuoting("'", "")},
		"picked":       {"x,x,id,note\n,," + rows(",", "\n,,"), CSVWith("", true, "id", "note")},
	} {
		t.Run(name, func(t *testing.T) {
			path := Put(t, root+"/"+name, c.content)
			for _, partitions := range []int{0, 2, 3, 7, 100} {
				Same(t, ReadAll(t, path, c.format, partitions), want)
			}
		})
	}
}

func TestCSVNames(t *testing.T) {
	path := t.TempDir() + "/f"
	Same(t, ReadAll(t, Put(t, path, ",a,b\n0,x,y\n"), CSVFormat, 0), []string{`{"_c0":"0","a":"x","b":"y"}`})
	Same(t, ReadAll(t, path, CSVWith("", true, "b", "a"), 0), []string{`{"b":"y","a":"x"}`})
	Same(t, ReadAll(t, Put(t, path, "x,\n"), CSVWith("", false), 0), []string{`{"_c0":"x","_c1":null}`})
	Same(t, ReadAll(t, Put(t, path, "full name\na;b\n"), CSVWith(",", true), 0), []string{`{"full name":"a;b"}`})
	Same(t, ReadAll(t, Put(t, path, "a,5\" b\r1,2\r"), CSVFormat, 0), []string{`{"a":"1","5\" b":"2"}`})
	Same(t, ReadAll(t, Put(t, path, "x\ry\nz\n"), CSVWith("", false), 0), []string{`{"_c0":"x\ry"}`, `{"_c0":"z"}`})
	Same(t, ReadAll(t, Put(t, path, "a,b,,\n1,2,,\n3,4,,x\n"), CSVFormat, 2), []string{`{"a":"1","b":"2","_c3":null}`, `{"a":"3","b":"4","_c3":"x"}`})
	Same(t, ReadAll(t, Put(t, path, "a,b\n,NA\nTotal,1\nx,2\n"), CSVFormat, 0), []string{`{"a":null,"b":"NA"}`, `{"a":"Total","b":"1"}`, `{"a":"x","b":"2"}`})
	Same(t, ReadAll(t, Put(t, path, "a,b\n,kg\nTotal,1\n"), CSVWith("", true, "b"), 0), []string{`{"b":"kg"}`, `{"b":"1"}`})
	for _, empty := range []string{"", "\n\n", "a,b", fileformat.UTF8Mark} {
		Same(t, ReadAll(t, Put(t, path, empty), CSVFormat, 2), nil)
	}
}

func TestSettingsDecideDoubtfulQuotes(t *testing.T) {
	root := t.TempDir()
	stray := Put(t, root+"/a.tsv", "a\tb\n1\t\"x\n2\ty\"\n")
	spark := Put(t, root+"/"+fmt.Sprintf(sparkName, 0), "a,b\n\"x,\\\\\",c:\\d\n")
	for partitions := range 5 {
		Same(t, ReadAll(t, stray, withQuoting("", ""), partitions), []string{`{"a":"1","b":"\"x"}`, `{"a":"2","b":"y\""}`})
		Same(t, ReadAll(t, stray, withQuoting(`"`, ""), partitions), []string{`{"a":"1","b":"x\n2\ty"}`})
		Same(t, ReadAll(t, spark, withQuoting(`"`, `\`), partitions), []string{`{"a":"x,\\","b":"c:\\d"}`})
		Same(t, ReadAll(t, spark, withQuoting(`"`, `"`), partitions), []string{`{"a":"x,\\\\","b":"c:\\d"}`})
	}
}

func TestPartsOfOtherTools(t *testing.T) {
	root := t.TempDir()
	for i, content := range []string{"Ann,Oslo\n,\n", "", "Bo,Rome\n"} {
		Put(t, root+"/spark/"+fmt.Sprintf(sparkName, i), content)
	}
	_, err := TryRead(t.Context(), ReadStep(root+"/spark", CSVFormat, 0))
	WantFinal(t, err, fault.BadInput, "header: false")
	Same(t, ReadAll(t, root+"/spark", CSVWith("", false, "n", "c"), 0), []string{`{"n":"Ann","c":"Oslo"}`, `{"n":null,"c":null}`, `{"n":"Bo","c":"Rome"}`})
	Same(t, ReadAll(t, Put(t, root+"/data_0.csv", "n\n\n1\n"), CSVFormat, 0), []string{`{"n":null}`, `{"n":"1"}`})
	Same(t, ReadAll(t, Put(t, root+"/array.csv", "0,1\n5,6\n"), CSVFormat, 0), []string{`{"0":"5","1":"6"}`})
}

func TestTypes(t *testing.T) {
	format, path := CSVFormat, t.TempDir()+"/f"
	format.Types = Named("ID:Int32", "price:Decimal(5,2)")
	Same(t, ReadAll(t, Put(t, path, "id,price,zip\n007,1.5,007\n8,,\n"), format, 0), []string{`{"id":7,"price":1.50,"zip":"007"}`, `{"id":8,"price":null,"zip":null}`})
	_, err := TryRead(t.Context(), ReadStep(Put(t, path, "id,price\n1,2\n\n2,n/a\n"), format, 0))
	WantFinal(t, err, fault.BadInput, path+", line 4", `"price"`)
	_, err = TryRead(t.Context(), ReadStep(Put(t, path, "id,prices\n"), format, 0))
	WantFinal(t, err, fault.BadInput, `types names "price"`)
}

func TestABadRowStaysOutOfTheMessage(t *testing.T) {
	_, err := TryRead(t.Context(), ReadStep(Put(t, t.TempDir()+"/f", "a,b\n1,2\nsecret,2,3\n"), CSVFormat, 0))
	culprit, ok := errors.AsType[*record.Error](err)
	if !ok || string(culprit.Record) != "secret,2,3" || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %#v", err)
	}
}

func TestBadCSVNamesThePlace(t *testing.T) {
	root := t.TempDir()
	for name, c := range map[string]struct {
		content string
		format  dag.Format
		want    string
	}{
		"short-row":               {"a,b\n1,\"x\ny\"\n\n3\n", CSVFormat, "line 5: the row has 1 cells, not 2"},
		"long-row.gz":             {Gzipped("a,b\n1,2\n3,4,5\n"), CSVFormat, "line 3: the row has 3 cells"},
		"semicolons":              {"a;b\n1,5;2\n", CSVFormat, `line 1: the row holds ";" but not the delimiter ",": set delimiter: ";"`},
		"commas":                  {"a,b\n1,2\n", CSVWith(";", true), `set delimiter: ","`},
		"tabs-picked":             {"a\tb\n1\t2\n", CSVWith("", true, "a"), `set delimiter: "\t"`},
		"no-header":               {"1|2\n", CSVWith("", false), `set delimiter: "|"`},
		"quoted-other":            {"\"a\";\"b\"\n", CSVFormat, `line 1: ";" follows a closing quote`},
		"open-quote":              {"a,b\n1,2\n3,\"x\n4,5\n", CSVFormat, "line 3: a quote opens a cell"},
		"stray-quote":             {"a,b\n1,\"x\"y\"\n", CSVFormat, `line 2: "y" follows a closing quote`},
		"title":                   {"Report\n\na,b\n1,2\n", CSVFormat, `line 1: "Report" seems to be a title`},
		"padded-title":            {"Report,\na,b\n1,2\n", CSVFormat, "seems to be a title"},
		"two-headers":             {"Who,,What,\na,b,c,d\n1,2,3,4\n", CSVFormat, `"Who  What" seems to be a title`},
		"two-titles":              {"Report\nBy Ann\na,b\n1,2\n", CSVFormat, "if the first is a title"},
		"title-and-semicolons":    {"Report\na;b\n1;2\n", CSVFormat, "set delimiter"},
		"twice":                   {"a,a\n1,2\n", CSVFormat, `line 1: the header has the name "a" twice`},
		"twice-picked":            {"a,a\n1,2\n", CSVWith("", true, "a"), `two columns are named "a"`},
		"missing":                 {"Title\na,b\n1,2\n", CSVWith("", true, "a", "c"), `there is no column "c"`},
		"name-in-the-data":        {"id,field\n1,age\n2,name\n", CSVWith("", true, "name"), `no column "name": the columns are id, field`},
		"name-below-index":        {",field\n0,name\n", CSVWith("", true, "name"), `no column "name"`},
		"total":                   {"a,b,c\nx,y,2\nz,w,3\nTotal,,5\n", CSVFormat, "line 4: the last row seems to be a total"},
		"units":                   {"a,b,c\n,kg,$\nx,1,2.5\n", CSVFormat, "line 2: the row below the header seems to hold units"},
		"data-first":              {"1,Ann\n2,Bo\n", CSVFormat, "header: false"},
		"backslash":               {"a,b\n1,\"say \\\"hi\\\", go\"\n", CSVFormat, "set escape"},
		"backslash-last":          {"a,b\n1,\"5\\\"\"\n", CSVFormat, "set escape"},
		fmt.Sprintf(sparkName, 0): {"a,b\n1,\"x,\\\\y\"\n", CSVFormat, "line 2: a quoted cell holds a backslash: set escape"},
		fmt.Sprintf(sparkName, 1): {"Ann,30\nBo,41\n", CSVFormat, "header: false"},
		"stray.tsv":               {"a\tb\tc\n1\t\"Open\t5\n2\t12\"\t7\n", CSVFormat, `line 2: a quoted cell runs over several lines, each of which could be a row: set quote: ""`},
		"leading.tsv":             {"a\tb\n1\t\"Open\" road\n", CSVFormat, `set quote: ""`},
		"unclosed.tsv":            {"a\tb\n1\t\"Open\n", CSVFormat, `set quote: ""`},
		"too-wide":                {strings.Repeat("a,", table.MaxColumns) + "a\n", CSVFormat, "the limit is 10000 columns"},
		"too-few-names":           {"1,2\n", CSVWith("", false, "a"), "has 2 cells but columns names 1"},
		"latin-1":                 {"a,b\n1,2\n3,caf\xe9\n", CSVFormat, "line 3: the text is not UTF-8"},
		"mixed-ends":              {"a,b\r1,2\n", CSVFormat, "line 1: the header holds a line break"},
		"bare-utf16":              {"a\x00,\x00b\x00\n\x00", CSVFormat, "UTF-16"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, partitions := range []int{1, 3} {
				_, err := TryRead(t.Context(), ReadStep(Put(t, root+"/"+name, c.content), c.format, partitions))
				WantFinal(t, err, fault.BadInput, root+"/"+name, c.want)
			}
		})
	}
}

// tableOf writes rows with encoding/csv, and gives the objects that they should read as.
func tableOf(t Tester, rows [][]string) (content string, want []map[string]string) {
	var text strings.Builder
	Must(t, csv.NewWriter(&text).WriteAll(append([][]string{{"a", "b"}}, rows...)))
	for _, row := range rows {
		if row[0] != "" || row[1] != "" {
			want = append(want, map[string]string{"a": row[0], "b": row[1]})
		}
	}
	return text.String(), want
}

func objects(t Tester, records []string) []map[string]string {
	all := make([]map[string]string, len(records))
	for i, rec := range records {
		Must(t, json.Unmarshal([]byte(rec), &all[i]))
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
		Same(t, objects(t, ReadAll(t, Put(t, path, content), CSVFormat, rapid.IntRange(0, 30).Draw(t, "partitions"))), want)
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
		partitions, err := ReadPartitions(t.Context(), ReadStep(Put(t, root+"/"+name, content), CSVFormat, 6))
		Must(t, err)
		got := objects(t, slices.Concat(partitions...))
		Same(t, len(got), len(want))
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
			Must(t, json.NewEncoder(&records).Encode(object))
			want = append(want, object)
		}
		s := NewSave(root, fmt.Sprint(rand.Uint64()), true)
		s.Step.Format = CSVWith(rapid.SampledFrom([]string{"", "\t", "§"}).Draw(t, "delimiter"), true)
		MustSave(t, s, records.String())
		Same(t, objects(t, ReadAll(t, root, s.Step.Format, 0)), want)
	})
}

func TestSavedCSV(t *testing.T) {
	for _, c := range []struct {
		format        dag.Format
		records, want string
	}{
		{CSVFormat, "{\"b\":1.50,\"a\":\"x,\\\"\"}\n\n{\"a\":{\"k\": [1]}}\n{\"b\":null}\n", "b,a\n1.50,\"x,\"\"\"\n,\"{\"\"k\"\":[1]}\"\n\"\",\n"},
		{CSVWith(";", true, "u.id", "n"), "{\"n\":true,\"u\":{\"id\":7},\"other\":1}\n", "u.id;n\n7;true\n"},
		{CSVWith("", true, "word", "n"), "a,b\t2\nc\n", "word,n\n\"a,b\",2\nc,\n"},
		{CSVWith("", true, "word", "n"), "", "word,n\n"},
		{CSVFormat, "\na\n\nb\n", "_c0\n\"\"\na\n\"\"\nb\n"},
		{CSVWith("", true, "word"), "\n", "word\n\"\"\n"},
		{CSVWith("", true, "word"), "\n{\"word\":1}\n\n", "word\n1\n"},
		{CSVFormat, "\na\t2\n\n", "_c0,_c1\na,2\n"},
		{CSVFormat, "a\t2\n", "_c0,_c1\na,2\n"},
		{CSVWith("", false), "=1+1\t-2\n", "=1+1,-2\n"},
	} {
		s := NewSave(t.TempDir(), "A", false)
		s.Step.Format = c.format
		MustSave(t, s, c.records)
		WantResult(t, s.Step.Path, "A", map[string]string{"part-00000.csv": c.want})
	}
}

func TestPartsWithoutAHeaderMustAgree(t *testing.T) {
	const ab, ba = `{"a":1,"b":2}` + "\n", `{"b":2,"a":1}` + "\n"
	s := NewSave(t.TempDir(), "A", false)
	s.Step.Format = CSVWith("", false)
	WantFinal(t, TrySave(t.Context(), s, ab, "", ba), fault.BadInput, `["a" "b"]`, `["b" "a"]`, "columns")
	MustSave(t, s, ab, "", ab+ba)
	WantResult(t, s.Step.Path, "A", map[string]string{"part-00000.csv": "1,2\n", "part-00002.csv": "1,2\n1,2\n"})
}
