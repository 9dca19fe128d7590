package transform

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// A payload is a record, or some values, within an entry. It is lineMark and a line, or the id of a
// schema and a cell for each of its columns. The id lets the maps of a union differ in their types.
// It is a hash, so that maps agree on it without a word, and its first byte is never lineMark.
const (
	lineMark = 0
	idBytes  = 4
)

func schemaID(schema *table.Schema) uint32 { return uint32(xxh3.Hash(schema.Encode())) | 1 }

func appendCells(dst []byte, id uint32, vectors []*table.Vector, row int) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, id)
	for _, v := range vectors {
		dst = v.AppendCell(dst, row)
	}
	return dst
}

// recordPacker makes the payloads of whole records. Of rows it keeps only the columns that are needed.
type recordPacker struct {
	mapper *Mapper
	lines  *table.Vector
	// from is the schema of the last batch. kept lists its needed columns, whose schema has id.
	from    *table.Schema
	kept    []int
	id      uint32
	vectors []*table.Vector
}

// load takes the records that append will be asked for.
func (p *recordPacker) load(in *input) error {
	if p.lines = in.lines; in.lines != nil {
		return nil
	}
	if in.rows.Schema != p.from {
		var schema *table.Schema
		p.from = in.rows.Schema
		schema, p.kept = p.from.Needed(inputNeeds(p.mapper.task.Step, p.mapper.Side))
		p.id, p.mapper.notes.Records = schemaID(schema), addSchema(p.mapper.notes.Records, schema)
	}
	p.vectors = p.vectors[:0]
	for _, column := range p.kept {
		v, err := in.rows.Column(column)
		if err != nil {
			return err
		}
		p.vectors = append(p.vectors, v)
	}
	return nil
}

func (p *recordPacker) append(dst []byte, row int) []byte {
	if p.lines != nil {
		return append(append(dst, lineMark), p.lines.At(row)...)
	}
	return appendCells(dst, p.id, p.vectors, row)
}

// weigh is the weight of an entry that holds one of the loaded records.
func (p *recordPacker) weigh(key, value []byte) int64 {
	if p.lines != nil {
		return weigh(key, value)
	}
	return weigh(key, value) + rowWeight
}

// valuePacker makes the payloads of some of a record's fields.
type valuePacker struct {
	schema  table.Schema
	id      uint32
	vectors []*table.Vector
}

func (p *valuePacker) load(n *notes, vectors ...*table.Vector) {
	p.vectors = append(p.vectors[:0], vectors...)
	if p.id != 0 && slices.EqualFunc(p.schema.Columns, vectors, func(c table.Column, v *table.Vector) bool { return c.Type.Equal(v.Type) }) {
		return
	}
	schema := &table.Schema{Positional: true}
	for _, v := range vectors {
		schema.Columns = append(schema.Columns, table.Column{Type: v.Type})
	}
	p.schema, p.id, n.Values = *schema, schemaID(schema), addSchema(n.Values, schema)
}

func (p *valuePacker) append(dst []byte, row int) []byte {
	return appendCells(dst, p.id, p.vectors, row)
}

// unpacker reads payloads into vectors of one schema, whatever schemas they were written with.
type unpacker struct {
	to *table.Schema
	// own is the id of to, whose payloads need no conversion.
	own     uint32
	schemas []*table.Schema
	sources map[uint32]*payloadSource
	// lines is set if lines are to become rows.
	lines *lineSplitter
}

// payloadSource holds one row of another schema on its way.
type payloadSource struct {
	row       *table.Builder
	conformer *cast.Conformer
	renderer  *table.Renderer
}

func newUnpacker(to *table.Schema, schemas []*table.Schema) *unpacker {
	return &unpacker{to: to, own: schemaID(to), schemas: schemas, sources: map[uint32]*payloadSource{}}
}

// newValueUnpacker reads what a valuePacker wrote.
func newValueUnpacker(n *notes, types ...table.Type) *unpacker {
	to := &table.Schema{Positional: true}
	for _, t := range types {
		to.Columns = append(to.Columns, table.Column{Type: t})
	}
	return newUnpacker(to, n.Values)
}

func readCells(into []*table.Vector, cells []byte) {
	for _, v := range into {
		cells = v.ReadCell(cells)
	}
}

// read appends a payload's values to the vectors, or nulls for an empty payload.
func (u *unpacker) read(into []*table.Vector, payload []byte) error {
	var source *payloadSource
	switch {
	case len(payload) == 0:
		for _, v := range into {
			v.AppendNull()
		}
		return nil
	case payload[0] != lineMark && binary.LittleEndian.Uint32(payload) == u.own:
		readCells(into, payload[idBytes:])
		return nil
	case payload[0] != lineMark:
		var err error
		if source, err = u.decode(payload); err != nil {
			return err
		}
	case u.lines.schema == u.to:
		return u.lines.split(into, payload[1:])
	default:
		source = u.source(lineMark, u.lines.schema)
		if err := u.lines.split(source.row.Vectors, payload[1:]); err != nil {
			return err
		}
	}
	conformed, err := source.conformer.Conform(source.row.Batch())
	for i := 0; i < len(into) && err == nil; i++ {
		var v *table.Vector
		if v, err = conformed.Column(i); err == nil {
			into[i].AppendFrom(v, 0)
		}
	}
	if err != nil {
		return fault.Finalf(fault.BadInput, "the inputs have different types, and not every value fits the one that they share: %w", err)
	}
	return nil
}

// source gives a row to fill.
func (u *unpacker) source(id uint32, schema *table.Schema) *payloadSource {
	source := u.sources[id]
	if source == nil {
		source = &payloadSource{table.NewBuilder(schema), cast.NewConformer(u.to), table.NewRenderer(schema)}
		u.sources[id] = source
	}
	source.row.Reset()
	source.row.Len = 1
	return source
}

// decode reads the payload of a row in the schema that it was written with.
func (u *unpacker) decode(payload []byte) (*payloadSource, error) {
	id := binary.LittleEndian.Uint32(payload)
	var schema *table.Schema
	for i := 0; u.sources[id] == nil && i < len(u.schemas); i++ {
		if schemaID(u.schemas[i]) == id {
			schema = u.schemas[i]
		}
	}
	if u.sources[id] == nil && schema == nil {
		return nil, fault.Finalf(fault.InternalError, "a shuffled row has a type that no map task noted")
	}
	source := u.source(id, schema)
	readCells(source.row.Vectors, payload[idBytes:])
	return source, nil
}

// uniteSchemas unites rows by column name, or by position.
func uniteSchemas(schemas []*table.Schema) (united *table.Schema, err error) {
	united = schemas[0]
	for _, schema := range schemas[1:] {
		if united.Positional != schema.Positional {
			return nil, fault.Finalf(fault.BadInput, "some records of the input have named fields, and some have tab-separated columns: name those with a select")
		}
		united, err = cast.UniteSchemas(united, schema, func(_ string, a, b table.Type) (table.Type, error) { return unite(a, b), nil })
		if err != nil {
			return nil, err
		}
	}
	return united, nil
}

// newRowUnpacker turns all the records of a side into rows, lines too. Their map tasks must have used a lineSurvey.
func newRowUnpacker(n *notes, needs dag.Needs) (*unpacker, error) {
	schemas, lines := n.Records, newLineSplitter(n, needs)
	if n.Lines || len(schemas) == 0 {
		schemas = append(slices.Clip(schemas), lines.schema)
	}
	to, err := uniteSchemas(schemas)
	if err != nil {
		return nil, err
	}
	u := newUnpacker(to, n.Records)
	u.lines = lines
	return u, nil
}

// inputNeeds is what the reducers use of a side's rows.
func inputNeeds(step *dag.Step, side int) dag.Needs {
	if side < len(step.InputNeeds) {
		return step.InputNeeds[side]
	}
	return dag.Needs{}
}
