package table

import (
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/record"
)

// Picker takes a fixed list of fields out of lines or rows, and gives them as vectors. A column of
// a line is Text, a path into a line is JSON, and the whole record is a String. A field that the
// rows lack is of the kind Null. Results are valid until the next call.
type Picker struct {
	fields []dag.Field
	// Seen says, for each field, whether some record has had it, if only as a null.
	Seen    []bool
	vectors []*Vector
	own     []Vector

	extractor *record.Extractor
	lines     Vector

	schema *Schema
	refs   []*rowField
}

type rowField struct {
	Ref
	// extractor follows Ref.Path, and renderer writes the whole record.
	extractor *record.Extractor
	renderer  *Renderer
}

// NewPicker makes a Picker.
func NewPicker(fields []dag.Field) *Picker {
	return &Picker{
		fields: fields, Seen: make([]bool, len(fields)), extractor: record.NewExtractor(fields),
		vectors: make([]*Vector, len(fields)), own: make([]Vector, len(fields)),
	}
}

// FromLines takes up to BatchRows lines from the start of a batch of a record stream. It gives
// them without their line ends, their fields, and the rest of the batch. Where a field is a path,
// it passes over blank lines, and fails on any other that is not a JSON object.
func (p *Picker) FromLines(batch []byte) (lines *Vector, fields []*Vector, rest []byte, err error) {
	lines = &p.lines
	lines.Reset(Type{Kind: String})
	lines.Borrow(batch, nil)
	for i, field := range p.fields {
		v, kind := &p.own[i], String
		if field.Path != "" {
			kind = JSON
		} else if field.Column > 0 {
			kind = Text
		}
		v.Reset(Type{Kind: kind})
		v.Borrow(batch, nil)
		p.vectors[i] = v
	}
	for rest = batch; len(rest) > 0 && lines.Len < BatchRows; {
		var line []byte
		line, rest = record.Next(rest)
		values, err := p.extractor.Extract(line)
		if err != nil && record.Blank(line) {
			continue
		} else if err != nil {
			return nil, nil, nil, err
		}
		appendPart(lines, line)
		for i := range values {
			p.appendValue(i, &values[i])
		}
	}
	return lines, p.vectors, rest, nil
}

func (p *Picker) appendValue(field int, value *record.Value) {
	if value.Kind != record.Absent {
		p.Seen[field] = true
	}
	if value.IsNull() {
		p.own[field].AppendNull()
	} else {
		appendPart(&p.own[field], value.Raw)
	}
}

// appendPart adds a value that was sliced from the vector's borrowed bytes. Both reach to the end
// of one array, so their capacities tell its offset.
func appendPart(v *Vector, part []byte) {
	start := cap(v.Bytes) - cap(part)
	v.AppendSpan(start, start+len(part))
}

// FromRows gives the fields of a batch.
func (p *Picker) FromRows(batch *Batch) (fields []*Vector, err error) {
	if batch.Schema != p.schema {
		p.bind(batch.Schema)
	}
	for i, ref := range p.refs {
		v := &p.own[i]
		switch {
		case ref == nil:
			v.Reset(Type{})
			v.Len = batch.Len
		case ref.renderer != nil:
			err = renderRows(batch, ref.renderer, v)
		default:
			v, err = p.follow(batch, i)
		}
		if p.vectors[i] = v; err != nil {
			return nil, err
		}
	}
	return p.vectors, nil
}

func (p *Picker) bind(schema *Schema) {
	p.schema, p.refs = schema, make([]*rowField, len(p.fields))
	for i, field := range p.fields {
		ref, found := schema.Find(field)
		switch {
		case field == dag.Field{}:
			p.refs[i], p.Seen[i] = &rowField{renderer: NewRenderer(schema)}, true
		case found && ref.Path != "":
			p.refs[i] = &rowField{Ref: ref, extractor: record.NewExtractor([]dag.Field{{Path: ref.Path}})}
		case found:
			p.refs[i], p.Seen[i] = &rowField{Ref: ref}, true
		}
	}
}

func renderRows(batch *Batch, renderer *Renderer, into *Vector) error {
	vectors, err := batch.Columns()
	into.Reset(Type{Kind: String})
	for row := 0; row < batch.Len && err == nil; row++ {
		into.EndBytes(renderer.Append(into.Bytes, vectors, row))
	}
	return err
}

func (p *Picker) follow(batch *Batch, field int) (*Vector, error) {
	ref := p.refs[field]
	v, err := batch.Column(ref.Column)
	if err != nil {
		return nil, err
	}
	for _, member := range ref.Members {
		v = v.Children[member]
	}
	if ref.extractor == nil {
		return v, nil
	}
	inner := &p.own[field]
	inner.Reset(Type{Kind: JSON})
	inner.Borrow(v.Bytes, nil)
	for row := range v.Len {
		value := &record.Value{}
		if !v.IsNull(row) && v.At(row)[0] == '{' {
			values, err := ref.extractor.Extract(v.At(row))
			if err != nil {
				return nil, err
			}
			value = &values[0]
		}
		p.appendValue(field, value)
	}
	return inner, nil
}
