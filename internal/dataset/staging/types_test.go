package staging_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dagjob.dev/dagjob/internal/dag"
	. "dagjob.dev/dagjob/internal/dataset/datasettest"
	"dagjob.dev/dagjob/internal/fault"
)

// ofA gives each JSON value a partition of its own, as the member a.
func ofA(values []string) (partitions []partition) {
	for _, value := range values {
		partitions = append(partitions, lines(`{"a":`+value+`}`))
	}
	return partitions
}

func valuesOfA(t Tester, root string) (values []string) {
	for _, row := range ReadAll(t, root, ParquetWith(), 0) {
		values = append(values, row[len(`{"a":`):len(row)-1])
	}
	return values
}

func TestTypesComeFromAllTheLines(t *testing.T) {
	// Values are separated by spaces. They come back as they are, unless back says otherwise.
	for _, c := range []struct{ values, typ, back string }{
		{"null 9007199254740993 -9223372036854775808", "Int64", ""},
		{"1 9223372036854775808", "Decimal(38,0)", ""},
		{"12345678901234567.89", "Decimal(38,2)", ""},
		{"10 1.5 0.25", "Decimal(18,2)", "10.00 1.50 0.25"},
		{"1700000000.123456", "Decimal(18,6)", ""},
		{"1 0.30000000000000004", "Double", ""},
		{"1e-7 2", "Double", ""},
		{"-0.0", "Double", "-0"},
		{"1e+300 1e-300", "Double", ""},
		{`1.5 "NaN" "-Infinity"`, "Double", ""},
		{"9007199254740993 1e2", "Int64", "9007199254740993 100"},
		{"0.10000000000000001", "Decimal(18,17)", ""},
		{`"2024-01-01T00:00:00.123456789Z" "2024-01-01T02:00:00.50+02:00" "007" "NaN" ""`, "String", ""},
		{"true null", "Boolean", ""},
		{"null", "String", ""},
		{"[] [1,null] null", "List(Int64)", ""},
		{"{}", "Map(String, String)", ""},
		{`{"x":1} {} {"y":[{"z":"],"}]}`, "Struct(x Int64, y List(Struct(z String)))", `{"x":1,"y":null} {"x":null,"y":null} {"x":null,"y":[{"z":"],"}]}`},
	} {
		root, values := t.TempDir(), strings.Fields(c.values)
		Must(t, newJob(t, root, "A", ParquetWith(), nil, ofA(values)...).run())
		if typ := typesIn(t, root+"/part-00000.parquet"); typ != "a "+c.typ {
			t.Errorf("%s: got %s, want %s", c.values, typ, c.typ)
		}
		if c.back != "" {
			values = strings.Fields(c.back)
		}
		Same(t, valuesOfA(t, root), values)
	}
}

func TestValuesThatNoTypeHolds(t *testing.T) {
	for values, want := range map[string]string{
		`1 "1"`:                  `"a", which is both String and Int64`,
		`true 1`:                 `"a", which is both Boolean and Int64`,
		`[1] {"x":1}`:            `"a", which is both List(Int64) and Struct(x Int64)`,
		`{"x":[1]} {"x":["1"]}`:  `"a.x", which is both`,
		`9007199254740993 1e300`: `all the numbers of the field "a"`,
		`9007199254740993 "NaN"`: `all the numbers of the field "a"`,
		`1e-400`:                 `all the numbers of the field "a"`,
		`1e999999999`:            `all the numbers of the field "a"`,
		"{\"\xff\":1}":           "is not UTF-8",
	} {
		WantFinal(t, newJob(t, t.TempDir(), "A", ParquetWith(), nil, ofA(strings.Fields(values))...).run(), fault.BadInput, want)
	}
	var names []string
	for i := range 10_001 {
		names = append(names, fmt.Sprintf(`{"a":{"%d":1}}`, i))
	}
	WantFinal(t, newJob(t, t.TempDir(), "A", ParquetWith(), nil, lines(names...)).run(), fault.LimitExceeded, "10000 different fields", "Map")
	deep := strings.Repeat("[", 40) + strings.Repeat("]", 40)
	WantFinal(t, newJob(t, t.TempDir(), "A", ParquetWith(), nil, ofA([]string{deep})...).run(), fault.LimitExceeded, "nested")
}

func TestNoNumberChanges(t *testing.T) {
	number := rapid.OneOf(
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,21})(\.[0-9]{1,19})?`),
		rapid.StringMatching(`[1-9](\.[0-9]{1,17})?e-?[0-9]{1,2}`),
		rapid.Map(rapid.Float64Range(-1e9, 1e9), func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }),
	)
	const runs = 150
	base, saved := t.TempDir(), 0
	for seed := range runs {
		root, values := fmt.Sprint(base, "/", seed), rapid.SliceOfN(number, 1, 3).Example(seed)
		var records []string
		for _, value := range values {
			records = append(records, `{"a":`+value+`}`)
		}
		if err := newJob(t, root, "A", ParquetWith(), nil, lines(records...)).run(); err != nil {
			WantFinal(t, err, fault.BadInput, "no one type holds all the numbers")
			continue
		}
		saved++
		for i, back := range valuesOfA(t, root) {
			want, _ := new(big.Rat).SetString(values[i])
			if got, ok := new(big.Rat).SetString(back); !ok || got.Cmp(want) != 0 {
				t.Fatalf("%s came back as %s among %q", values[i], back, values)
			}
		}
	}
	if saved < runs/2 {
		t.Fatalf("only %d of %d were saved", saved, runs)
	}
}

func TestDeclaredTypes(t *testing.T) {
	const refused = "refused"
	for typ, cases := range map[string]map[string]string{
		"String":            {`7`: `"7"`, `{"k": [1]}`: `"{\"k\":[1]}"`, `""`: `""`},
		"Int64":             {`" 7 "`: `7`, `1.0`: `1`, `1e3`: `1000`, `"+5"`: `5`, `""`: `null`, `1.5`: refused, `"NaN"`: refused},
		"Int32":             {`2147483647`: `2147483647`, `2147483648`: refused},
		"UInt64":            {`18446744073709551615`: `18446744073709551615`, `-1`: refused},
		"Decimal(5,2)":      {`1.5`: `1.50`, `1.500`: `1.50`, `1.005`: refused, `1000`: refused},
		"Double":            {`"inf"`: `"Infinity"`, `"nan"`: `"NaN"`, `0.10000000000000001`: `0.1`, `1e999`: refused},
		"Float":             {`0.1`: `0.1`, `1e300`: refused},
		"Boolean":           {`"True"`: `true`, `"f"`: `false`, `1`: `true`, `2`: refused},
		"Binary":            {`"AP8="`: `"AP8="`, `"!"`: refused},
		"Date":              {`"2024-01-31"`: `"2024-01-31"`, `"2024-01-31T00:00:00Z"`: `"2024-01-31"`, `"2024-01-31T08:00:00Z"`: refused, `"2024-01-31T19:00:00-05:00"`: refused},
		"Time":              {`"08:00:00.5"`: `"08:00:00.5"`, `"08:00:00.1234567"`: refused, `"08:00:00+02:00"`: refused},
		"Timestamp(3)":      {`"2024-01-31T08:00:00.123000Z"`: `"2024-01-31T08:00:00.123Z"`, `"2024-01-31T08:00:00.1234Z"`: refused},
		"Timestamp(9)":      {`"2024-01-31T08:00:00.123456789Z"`: `"2024-01-31T08:00:00.123456789Z"`, `"9999-01-01"`: refused},
		"LocalTimestamp":    {`"2024-01-31 08:00:00"`: `"2024-01-31T08:00:00"`, `"2024-01-31T08:00:00+02:00"`: refused, `"2024-01-31T08:00:00.1234567"`: refused},
		"List(Int8)":        {`[1,"2",null]`: `[1,2,null]`, `"[1]"`: `[1]`, `[1.5]`: refused, `1`: refused},
		"Map(String, Int8)": {`{"x":1}`: `{"x":1}`, `[1]`: refused},
		"Struct(x Int8)":    {`{}`: `{"x":null}`, `{"x":1,"y":2}`: refused},
		"Timestamp": {
			`"2024-01-31T08:00:00.1234567+01:00"`: `"2024-01-31T07:00:00.123456Z"`, `"2024-01-31"`: `"2024-01-31T00:00:00Z"`,
			`"2024-01-31 08:00"`: `"2024-01-31T08:00:00Z"`, `"2024-01-31 8:00:00,5+01"`: `"2024-01-31T07:00:00.5Z"`,
			`"2024-01-31T08:00:00-0130"`: `"2024-01-31T09:30:00Z"`, `1700000000`: refused,
		},
	} {
		for value, want := range cases {
			root := t.TempDir()
			err := newJob(t, root, "A", ParquetWith("a:"+typ), nil, ofA([]string{value})...).run()
			if want == refused {
				WantFinal(t, err, fault.BadInput, "the "+typ+` column "a"`)
				continue
			}
			Must(t, err)
			Same(t, valuesOfA(t, root), []string{want})
		}
	}
}

func TestARefusalKeepsTheRecordOutOfItsMessage(t *testing.T) {
	for _, records := range []partition{lines(`{"a":"secret"}`), rows(t, []string{"a:Text"}, "secret")} {
		err := newJob(t, t.TempDir(), "A", ParquetWith("a:Int64"), nil, records).run()
		if WantFinal(t, err, fault.BadInput); strings.Contains(err.Error(), "secret") {
			t.Error(err)
		}
	}
}

func TestRows(t *testing.T) {
	typed := []string{"at:LocalTimestamp(9)", "n:Int32", "price:Decimal(5,2)", "tags:List(Float)"}
	for name, c := range map[string]struct {
		columns     []string
		partitions  []partition
		types, back string
	}{
		"keep their types": {
			nil, []partition{rows(t, typed), rows(t, typed, "2024-01-01 00:00:00.123456789|1|1.5|[0.1]")},
			"at LocalTimestamp(9), n Int32, price Decimal(5,2), tags List(Float)", `{"at":"2024-01-01T00:00:00.123456789","n":1,"price":1.50,"tags":[0.1]}`,
		},
		"get storable types": {
			nil, []partition{rows(t, []string{"n:Number", "j:JSON", "t:Text", "z:Null"}, "1|[1]|007|", "2.5|||")},
			"n Decimal(18,1), j List(Int64), t String, z String", `{"n":1.0,"j":[1],"t":"007","z":null} {"n":2.5,"j":null,"t":null,"z":null}`,
		},
		"are united with other rows and lines": {
			nil, []partition{rows(t, []string{"Id:Int8", "day:Date"}, "1|2024-01-31"), rows(t, []string{"x:Boolean", "ID:Int16"}, "true|300"), lines(`{"day":"2024-02-01"}`)},
			"Id Int16, day Date, x Boolean", `{"Id":1,"day":"2024-01-31","x":null} {"Id":300,"day":null,"x":true} {"Id":null,"day":"2024-02-01","x":null}`,
		},
		"are picked by columns": {
			[]string{"u.name", "ID:String", "b:Int64"}, []partition{rows(t, []string{"id:Int8", "u:Struct(name String)", "b:Null"}, `1|{"name":"x"}|`)},
			"u.name String, ID String, b Int64", `{"u.name":"x","ID":"1","b":null}`,
		},
		"have no names": {
			nil, []partition{rows(t, []string{":Text", ":Int64"}, "a|1"), lines("b", "", "c\t2\tx")},
			"_c0 String, _c1 Int64, _c2 String", `{"_c0":"a","_c1":1,"_c2":null} {"_c0":"b","_c1":null,"_c2":null} {"_c0":"c","_c1":2,"_c2":"x"}`,
		},
		"are named in order": {
			[]string{"word", "n"}, []partition{rows(t, []string{":Text", ":Number"}, "a|1")}, "word String, n Int64", `{"word":"a","n":1}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			Must(t, newJob(t, root, "A", ParquetWith(c.columns...), nil, c.partitions...).run())
			Same(t, typesIn(t, root+"/part-00000.parquet"), c.types)
			Same(t, ReadAll(t, root, ParquetWith(), 0), strings.Fields(c.back))
		})
	}
}

func TestRowsThatCannotBeSaved(t *testing.T) {
	for _, c := range []struct {
		columns    []string
		partitions []partition
		want       string
	}{
		{[]string{"typo"}, []partition{rows(t, []string{"a:Int8"}, "1")}, `no record has field "typo"`},
		{[]string{"a"}, []partition{rows(t, []string{":Text", ":Text"}, "x|y")}, "has 2 columns but the file has 1"},
		{[]string{"a:Decimal(9,1)"}, []partition{rows(t, []string{"a:Decimal(5,2)"}, "1.25")}, "decimals"},
		{[]string{"a:Int8"}, []partition{rows(t, []string{"a:Int64"}, "300")}, "range"},
		{nil, []partition{rows(t, []string{"a:Int64"}, "9007199254740993"), rows(t, []string{"a:Double"}, "0.5")}, "a number that it can hold"},
		{nil, []partition{rows(t, []string{"a:Int8"}, "1"), rows(t, []string{"a:String"}, "1")}, "both Int8 and String"},
		{nil, []partition{lines("a\tb"), lines(`{"a":1}`)}, "others are tab-separated"},
		{nil, []partition{lines(`{}`)}, "no fields"},
	} {
		WantFinal(t, newJob(t, t.TempDir(), "A", ParquetWith(c.columns...), nil, c.partitions...).run(), fault.BadInput, c.want)
	}
}

func TestAllCSVPartsHaveOneHeader(t *testing.T) {
	root := t.TempDir()
	Must(t, newJob(t, root, "A", CSVFormat, nil,
		lines(), lines(`{"a":1,"b":"x"}`), lines(), lines(`{"b":20,"a":10}`, `{"a.b":[1],"a":{"b":2}}`), rows(t, []string{"B:Date", "c:Null"}, "2024-01-31|"),
	).run())
	const header = "a,b,a.b,c\n"
	WantResult(t, root, "A", map[string]string{
		"part-00000.csv": header, "part-00001.csv": header + "1,x,,\n",
		"part-00003.csv": header + "10,20,,\n" + `"{""b"":2}",,[1],` + "\n", "part-00004.csv": header + ",2024-01-31,,\n",
	})
}

func TestTextTakesRowsAsLines(t *testing.T) {
	records := rows(t, []string{"k:Int8", "v:String"}, "1|a\nb", "2|c")
	first, second := `{"k":1,"v":"a\nb"}`+"\n", `{"k":2,"v":"c"}`+"\n"
	for by, want := range map[string]map[string]string{
		"":  {"part-00000": first + second},
		"K": {"K=1/part-00000": first, "K=2/part-00000": second},
	} {
		root := t.TempDir()
		Must(t, newJob(t, root, "A", dag.Format{Type: dag.Text}, strings.Fields(by), records).run())
		WantResult(t, root, "A", want)
	}
}

func BenchmarkSaveLines(b *testing.B) {
	var batch []byte
	for i := range 3000 {
		line, _ := json.Marshal(map[string]any{"id": i, "shop": fmt.Sprint("shop", i%7), "price": float64(i) / 4, "at": "2024-01-31T08:00:00Z"})
		batch = append(append(batch, line...), '\n')
	}
	batches := make([]string, 100)
	for i := range batches {
		batches[i] = string(batch)
	}
	for name, format := range map[string]dag.Format{
		"Text": {Type: dag.Text}, "CSV": CSVFormat, "Parquet": ParquetWith("id:Int64", "shop:String", "price:Double", "at:Timestamp"),
	} {
		for _, by := range [][]dag.Field{nil, {{Path: "shop"}}} {
			b.Run(fmt.Sprint(name, "/levels=", len(by)), func(b *testing.B) {
				s := NewSave(b.TempDir(), "A", false, by...)
				s.Step.Format, s.Memory = format, 1<<30
				b.SetBytes(int64(len(batch) * len(batches)))
				for b.Loop() {
					Must(b, StageOne(b.Context(), s, 0, 1, batches...))
				}
			})
		}
	}
}
