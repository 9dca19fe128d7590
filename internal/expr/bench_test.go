package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// benchBatches gives rows like TPC-H's. They are many, so that the processor cannot learn their branches.
func benchBatches(b *testing.B, typed bool) (batches []*table.Batch) {
	r := rand.New(rand.NewPCG(1, 1))
	words := "special|requests|packages|slyly|carefully|final|deposits|the|regular|accounts|sleep|ironic|pending|foxes|ideas|theodolites|" +
		"instructions|dependencies|excuses|platelets|wake|are|cajole|haggle|nag|boost|furiously|blithely|quickly|fluffily|express|bold|even|above|against"
	columns := []struct {
		name, sqlType, entries string
		value                  func() string
	}{
		{"quantity", "decimal(15,2)", "", func() string { return fmt.Sprint(1 + r.IntN(50)) }},
		{"price", "decimal(15,2)", "", func() string { return fmt.Sprintf("%d.%02d", r.IntN(100000), r.IntN(100)) }},
		{"discount", "decimal(15,2)", "", func() string { return fmt.Sprintf("0.%02d", r.IntN(11)) }},
		{"weight", "double", "", func() string { return fmt.Sprintf("%.3f", r.Float64()) }},
		{"size", "integer", "", func() string { return fmt.Sprint(1 + r.IntN(50)) }},
		{"shipped", "date", "", func() string { return string(table.AppendDate(nil, 8036+r.Int64N(2500))) }},
		{"comment", "varchar", "", func() string {
			return pick(r, words) + " " + pick(r, words) + " " + pick(r, words) + " " + pick(r, words) + " " + pick(r, words) + " " + pick(r, words)
		}},
		{"brand", "varchar", "B12|B23|B34|B11|B13|B14|B15|B21|B22|B24|B25|B31|B32|B33|B35|B41|B42|B43|B44|B45", nil},
		{"mode", "varchar", "AIR|REG AIR|RAIL|SHIP|TRUCK|MAIL|FOB", nil},
	}
	for range 16 {
		batches = append(batches, new(table.Batch))
	}
	schema, vectors := new(table.Schema), make([][]*table.Vector, len(batches))
	for _, column := range columns {
		target, dictionary := textType, newVector(stringType)
		if typed {
			target = mustParse(b, "null::"+column.sqlType).root.target
		}
		for entry := range strings.SplitSeq(column.entries, "|") {
			dictionary.AppendBytes([]byte(entry))
		}
		schema.Columns = append(schema.Columns, table.Column{Name: column.name, Type: target})
		for i := range batches {
			text, v := newVector(stringType), new(table.Vector)
			for range table.BatchRows {
				if column.value != nil {
					text.AppendBytes([]byte(column.value()))
				} else {
					text.Dictionary, text.Codes = dictionary, append(text.Codes, r.Int32N(int32(dictionary.Len)))
					text.AppendBytes(dictionary.At(int(text.Codes[text.Len])))
				}
			}
			if err := cast.To(v, text, target); err != nil {
				b.Fatal(err)
			}
			vectors[i] = append(vectors[i], v)
		}
	}
	for i, batch := range batches {
		batch.Set(schema, table.BatchRows, vectors[i], nil)
	}
	return batches
}

// cpuTime is in nanoseconds. Other work on the machine disturbs it less than it does the clock.
func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func BenchmarkExpressions(b *testing.B) {
	const q19 = "brand = 'B%d' and quantity >= %d and quantity <= 11 + %[2]d and size between 1 and 15 and mode in ('AIR', 'REG AIR')"
	for _, kind := range []string{"typed", "text"} {
		batches := benchBatches(b, kind == "typed")
		for _, c := range [][2]string{
			{"Q1 where", "shipped <= date '1998-12-01' - interval '90' day"},
			{"Q1 charge", "price * (1 - discount) * (1 + discount)"},
			{"Q6", "shipped >= date '1994-01-01' and shipped < date '1995-01-01' and discount between 0.05 and 0.07 and quantity < 24"},
			{"Q12", "case when mode = 'AIR' or mode = 'MAIL' then 1 else 0 end"},
			{"Q13", "comment not like '%special%requests%'"},
			{"Q14", "case when mode like 'R%' then price * (1 - discount) else 0 end"},
			{"Q19", fmt.Sprintf(q19, 12, 1) + " or " + fmt.Sprintf(q19, 23, 10) + " or " + fmt.Sprintf(q19, 34, 20)},
			{"year", "year(shipped)"},
			{"doubles", "sqrt(weight::double) * 2 + price"},
			{"round", "round(price * discount, 2)"},
			{"upper", "upper(comment)"},
			{"split", "split_part(comment, ' ', 3)"},
			{"extract", `regexp_extract(comment, '(\w+)ly (\w+)', 2)`},
			{"replace", `regexp_replace(comment, '[aeiou]+', '_', 'g')`},
			{"strftime", "strftime(shipped, '%Y-%m')"},
		} {
			b.Run(kind+"/"+c[0], func(b *testing.B) {
				evaluator, err := mustParse(b, c[1]).Bind(batches[0].Schema)
				start := cpuTime(b)
				for i := 0; err == nil && b.Loop(); i++ {
					if batch := batches[i%len(batches)]; evaluator.Type().Kind == table.Boolean {
						_, err = evaluator.Select(batch)
					} else {
						_, err = evaluator.Eval(batch)
					}
				}
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N*table.BatchRows), "cpu-ns/row")
			})
		}
	}
}
