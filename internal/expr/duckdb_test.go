//go:build integration

package expr

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"dagjob.dev/dagjob/internal/table"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the random table and expressions")
	cases = flag.Int("cases", 3000, "how many expressions to compare with DuckDB")
)

// duckAnswer is what testdata/duckdb_answers.py gives for one expression.
type duckAnswer struct {
	Type string
	// A row that fails has ERROR and the message.
	Values []string
}

func askDuckDB(t *testing.T, texts []*table.Vector, expressions []string) (answers []duckAnswer) {
	var rows []string
	for row := range texts[0].Len {
		values := []string{strconv.Itoa(row)}
		for i, text := range texts {
			value := "null"
			if !text.IsNull(row) {
				value = "'" + string(text.At(row)) + "'"
			}
			values = append(values, value+"::"+sampleColumns[i].sqlType)
		}
		rows = append(rows, "("+strings.Join(values, ", ")+")")
	}
	names := []string{"id"}
	for _, column := range sampleColumns {
		names = append(names, column.name)
	}
	setup := fmt.Sprintf("create table sample as from (values %s) v(%s)", strings.Join(rows, ", "), strings.Join(names, ", "))
	request, _ := json.Marshal(append([]string{setup}, expressions...))
	python := exec.CommandContext(t.Context(), "python3", "testdata/duckdb_answers.py")
	python.Stdin, python.Stderr = bytes.NewReader(request), t.Output()
	output, err := python.Output()
	if err == nil {
		err = json.Unmarshal(output, &answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answers
}

// The differences that docs/tables.md lists.
var (
	// Decimals grow where DuckDB's overflow, and timestamps of any unit and zone compare.
	onlyDuckDBFails = regexp.MustCompile(`(?i)overflow in .*DECIMAL|to DECIMAL\((18|38),|Cannot compare values of type TIMESTAMP`)
	// An operand is not computed for a row whose result is known without it.
	mayPassOverFailure = regexp.MustCompile(` and | or | in | between `)
)

func sameValue(got, want string, typ table.Type) bool {
	if got == want || typ.Kind != table.Float {
		return got == want
	}
	x, _ := strconv.ParseFloat(got, 64)
	y, err := strconv.ParseFloat(strings.Replace(want, "-nan", "nan", 1), 64)
	tolerance := map[uint8]float64{32: 1e-6, 64: 1e-14}[typ.Bits]
	return err == nil && got != spelledNull && got != spelledError && (x == y || math.IsNaN(x) && math.IsNaN(y) || math.Abs(x-y) <= tolerance*math.Abs(x))
}

// sameType lets a Decimal have more digits, and a constant null have any type.
func sameType(t *testing.T, got table.Type, name string) bool {
	if strings.Contains(name, "NULL") {
		return true
	}
	want := mustParse(t, "null::"+name).root.target
	want.Precision = got.Precision
	return got.Equal(want)
}

func TestRandomExpressionsAgreeWithDuckDB(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	texts, batch := randomTable(t, r, 32)
	expressions := make([]string, *cases)
	for i := range expressions {
		expressions[i] = randomExpression(r, "ANY", 1 + i*3 / *cases)
	}
	skipped, failing := 0, 0
	for i, want := range askDuckDB(t, texts, expressions) {
		text := expressions[i]
		got, typ := rowByRow(t, mustParse(t, text), batch)
		if want.Type != "" && !sameType(t, typ, want.Type) {
			t.Errorf("%s\n\tis %s, and in DuckDB %s", text, typ, want.Type)
			continue
		}
		for row, value := range want.Values {
			failure, fails := strings.CutPrefix(value, spelledError+" ")
			if fails && got[row] == spelledError {
				failing++
			} else if fails && (onlyDuckDBFails.MatchString(failure) || got[row] == spelledNull || mayPassOverFailure.MatchString(text)) {
				skipped++
			} else if !sameValue(got[row], value, typ) {
				var inputs []string
				for _, field := range mustParse(t, text).Reads() {
					inputs = append(inputs, field.Path+"="+spell(texts[table.IndexOf(batch.Schema.Columns, field.Path)], row))
				}
				t.Errorf("%s\n\twith %q is %q, and in DuckDB %.120q", text, inputs, got[row], value)
				break
			}
		}
	}
	values := *cases * batch.Len
	t.Logf("of %d values, %d fail in both, and %d only in DuckDB", values, failing, skipped)
	if skipped > values/50 || failing == 0 {
		t.Error("too little was compared")
	}
}
