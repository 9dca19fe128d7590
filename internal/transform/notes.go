package transform

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
	"dagjob.dev/dagjob/internal/transform/key"
	"dagjob.dev/dagjob/internal/transform/keyed"
)

// notes is what a reducer must know of all the input before it can write its first record: of one
// map task, or of a whole side. They depend on the data alone.
type notes struct {
	// Rows says that batches came, if only empty ones, and Positional that some had no names.
	// RowCount counts their rows, from which a reducer tells whether there were Lines too.
	Lines      bool  `cbor:"-"`
	RowCount   int64 `cbor:"1,keyasint,omitempty"`
	Rows       bool  `cbor:"2,keyasint,omitempty"`
	Positional bool  `cbor:"3,keyasint,omitempty"`
	// Records lists the schemas of the rows that payloads hold whole, and Values those of the
	// payloads that hold only a key or a value.
	Records []*table.Schema `cbor:"4,keyasint,omitempty"`
	Values  []*table.Schema `cbor:"5,keyasint,omitempty"`
	// Fields matches stepFields.all.
	Fields []fieldNotes `cbor:"6,keyasint,omitempty"`

	// The rest describes lines, for the steps that turn them into rows. Members lists the names of
	// JSON objects as they first came, Columns counts those of the widest line, and Tabbed says
	// that some line is to be taken as tab-separated.
	Members []string `cbor:"7,keyasint,omitempty"`
	Columns int      `cbor:"8,keyasint,omitempty"`
	Tabbed  bool     `cbor:"9,keyasint,omitempty"`
	// Ragged says that some line has fewer columns than the widest.
	Ragged bool `cbor:"10,keyasint,omitempty"`
	// NotObjects says that some line does not look like a JSON object.
	NotObjects bool `cbor:"11,keyasint,omitempty"`
	// memberIndex finds a name in Members.
	memberIndex map[string]int
}

type fieldNotes struct {
	// Seen says that some record had the field. Hint says what some rows had instead.
	Seen    bool         `cbor:"1,keyasint,omitempty"`
	Hint    string       `cbor:"2,keyasint,omitempty"`
	Types   []table.Type `cbor:"3,keyasint,omitempty"`
	Classes key.Class    `cbor:"4,keyasint,omitempty"`
	// Spellings samples an order's numeric texts.
	Spellings spellings `cbor:"5,keyasint,omitempty"`
	// Near samples a join key's texts that are rare spellings of typed values.
	Near nearValues `cbor:"6,keyasint"`
}

func (f *fieldNotes) addType(t table.Type) {
	if !slices.ContainsFunc(f.Types, t.Equal) {
		f.Types = append(f.Types, t)
	}
}

// united is the type that holds all the field's values.
func (f *fieldNotes) united() (t table.Type) {
	for _, other := range f.Types {
		t = unite(t, other)
	}
	return t
}

// unite falls back on JSON, in which each value keeps a type of its own.
func unite(a, b table.Type) table.Type {
	if united, ok := cast.Unite(a, b); ok {
		return united
	}
	return table.Type{Kind: table.JSON}
}

func untyped(t table.Type) bool { return t.Kind == table.Text || t.Kind == table.JSON }

// mixed reports whether text meets a number in the field, and so is read as one.
func (f *fieldNotes) mixed() bool { return f.Classes&key.Number != 0 && f.Classes&key.NumericText != 0 }

// mixedKeys says which of the key's fields are mixed. It is nil if none is.
func (n *notes) mixedKeys(fields int) (mixed []bool) {
	for i := range fields {
		mixed = append(mixed, n.Fields[i].mixed())
	}
	if !slices.Contains(mixed, true) {
		return nil
	}
	return mixed
}

func addSchema(schemas []*table.Schema, schema *table.Schema) []*table.Schema {
	if slices.ContainsFunc(schemas, schema.Equal) {
		return schemas
	}
	return append(schemas, schema)
}

func (n *notes) addMember(name []byte) error {
	if _, known := n.memberIndex[string(name)]; known {
		return nil
	}
	if len(n.Members) == table.MaxColumns {
		return fault.Finalf(fault.LimitExceeded, "the records have over the limit of %d different member names, such as %s: select the ones that are needed first",
			table.MaxColumns, record.ValueExcerpt(name))
	}
	if n.memberIndex == nil {
		n.memberIndex = map[string]int{}
	}
	n.memberIndex[string(name)], n.Members = len(n.Members), append(n.Members, string(name))
	return nil
}

func (n *notes) merge(o *notes) error {
	n.RowCount, n.Rows, n.Positional = n.RowCount+o.RowCount, n.Rows || o.Rows, n.Positional || o.Positional
	n.Ragged = n.Ragged || o.Ragged || n.Columns != o.Columns && min(n.Columns, o.Columns) > 0
	n.Columns, n.Tabbed, n.NotObjects = max(n.Columns, o.Columns), n.Tabbed || o.Tabbed, n.NotObjects || o.NotObjects
	for _, schema := range o.Records {
		n.Records = addSchema(n.Records, schema)
	}
	for _, schema := range o.Values {
		n.Values = addSchema(n.Values, schema)
	}
	for i := range o.Fields {
		f, other := &n.Fields[i], &o.Fields[i]
		f.Seen, f.Hint, f.Classes = f.Seen || other.Seen, cmp.Or(f.Hint, other.Hint), f.Classes|other.Classes
		f.Spellings.merge(other.Spellings)
		f.Near.merge(&other.Near)
		for _, t := range other.Types {
			f.addType(t)
		}
	}
	for _, name := range o.Members {
		if err := n.addMember([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}

func (n *notes) encode() []byte {
	data, err := cbor.Marshal(n)
	if err != nil {
		panic(err) // The type holds nothing that CBOR cannot express.
	}
	return data
}

// Names carry users' bytes, which need not be UTF-8, and types may be deeply nested.
var notesDecoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxNestedLevels: math.MaxUint16}.DecMode()

// Shared holds what is read once from all the blocks of a map stage. It is safe for concurrent use.
type Shared struct {
	mu     sync.Mutex
	notes  *notes
	filter *KeyFilter
	// occupancies holds the latest first.
	occupancies [2]*occupancy
}

// checkedNotes merges the notes of a side, and refuses an input for which the step has no sure answer.
func checkedNotes(ctx context.Context, step *dag.Step, number int, side Side) (*notes, error) {
	side.Shared.mu.Lock()
	defer side.Shared.mu.Unlock()
	if side.Shared.notes != nil {
		return side.Shared.notes, nil
	}
	fields, totals := fieldsOf(step, number), side.Summary.Totals
	merged := &notes{Fields: make([]fieldNotes, len(fields.all))}
	var spans []block.Span
	if totals.Noted {
		spans = block.Across(side.Blocks, notesBucket, notesBucket+1)
	}
	err := readSegments(ctx, side.Blocks, spans, func(segment block.Segment) error {
		var one notes
		if notesDecoding.Unmarshal(segment.Data, &one) != nil || len(one.Fields) > len(merged.Fields) {
			return keyed.Damaged()
		}
		return merged.merge(&one)
	})
	if merged.Lines = totals.Records > merged.RowCount; err == nil {
		err = merged.check(step, number, totals.Records)
	}
	if err != nil {
		return nil, err
	}
	side.Shared.notes = merged
	return merged, nil
}
