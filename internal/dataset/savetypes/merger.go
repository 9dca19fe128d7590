package savetypes

import (
	"github.com/fxamacker/cbor/v2"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/dataset/fileformat"
	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// summaryVersion is the first byte of an encoded summary.
const summaryVersion = 1

// Names carry users' bytes, which need not be UTF-8.
var decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid, MaxNestedLevels: 1024}.DecMode()

// summary is what is known of some records. The CBOR keys are a stored format.
type summary struct {
	// Positions holds the columns that the step lists, or else those of tab-separated records.
	Positions []*shape `cbor:"1,keyasint,omitempty"`
	// Named means that records have had columns with names of their own, which are the members of Columns.
	Named   bool  `cbor:"2,keyasint,omitempty"`
	Columns shape `cbor:"3,keyasint,omitempty"`
	// Rows means that the records were rows.
	Rows bool `cbor:"4,keyasint,omitempty"`
}

// Summary gives what a Merger needs to know. It depends on the records alone.
func (o *Observer) Summary() []byte {
	body, err := cbor.Marshal(&o.summary)
	if err != nil {
		panic(err) // The type holds nothing that CBOR cannot express.
	}
	return append([]byte{summaryVersion}, body...)
}

// Merger makes the schema of a save from the summaries of all its partitions.
type Merger struct {
	summary
	budget budget
	format dag.Format
}

// NewMerger makes a Merger for a save step.
func NewMerger(step *dag.Step) *Merger { return &Merger{format: step.Format} }

// Add takes the next partition's summary. Columns keep the order in which they first appear.
func (m *Merger) Add(encoded []byte) error {
	var s summary
	if len(encoded) > 0 {
		if err := layout.CheckVersion("a summary of a save's types", int(encoded[0]), summaryVersion); err != nil {
			return err
		}
	}
	if len(encoded) == 0 || decoding.Unmarshal(encoded[1:], &s) != nil {
		return fault.Errorf(fault.StorageError, "a summary of a save's types is damaged")
	}
	m.Named = m.Named || s.Named
	for i, position := range s.Positions {
		if i == len(m.Positions) {
			m.Positions = append(m.Positions, new(shape))
		}
		if err := m.budget.merge(m.Positions[i], position, s.Rows); err != nil {
			return err
		}
	}
	return m.budget.merge(&m.Columns, &s.Columns, s.Rows)
}

// Schema gives all the saved columns, those of partitionBy too. For CSV they are all Text. They have
// names even if the schema is Positional, which means that tab-separated records decided their number.
func (m *Merger) Schema() (*table.Schema, error) {
	listed, shapes := m.format.Columns, m.Columns.Members
	schema := &table.Schema{Positional: len(listed) == 0 && len(m.Positions) > 0}
	switch {
	case schema.Positional && m.Named:
		return nil, fault.Finalf(fault.BadInput, "some records have named fields, and others are tab-separated: name the columns in columns")
	case schema.Positional:
		shapes = m.Positions
		for i, s := range shapes {
			s.Name = fileformat.DefaultName(i)
		}
	case len(listed) > 0:
		shapes = make([]*shape, len(listed))
		copy(shapes, m.Positions)
		for i, column := range listed {
			if shapes[i] == nil {
				shapes[i] = new(shape)
			}
			shapes[i].Name = column.Name
		}
	}
	schema.Columns = namesOf(shapes)
	for i, s := range shapes {
		var err error
		switch t := &schema.Columns[i].Type; {
		case m.format.Type != dag.Parquet:
			t.Kind = table.Text
		case declared(listed, i):
			*t, err = table.ParseType(string(listed[i].Type))
		default:
			*t, err = s.resolveIn("")
		}
		if err != nil {
			return nil, err
		}
	}
	return schema, nil
}

// declared reports whether the step gives a column its type.
func declared(listed []dag.Column, column int) bool {
	return len(listed) > 0 && listed[column].Type != ""
}
