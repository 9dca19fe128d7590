package selection

import (
	"maps"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/expr"
	"dagjob.dev/dagjob/internal/table"
)

// output is one column that a select list makes.
type output struct {
	table.Column
	// value computes the column. If it is nil, the column is the input's column from.
	value *expr.Evaluator
	from  int
	// unnest says that value gives lists, and the column has their elements.
	unnest, renamed bool
	// unused says that no reader asks for the column.
	unused bool
	// mayHaveTabs marks text made from the whole record, or from a constant with a tab.
	mayHaveTabs bool
}

func newOutput(field expr.Field, bind func(*expr.Expr) (*expr.Evaluator, error)) (out output, err error) {
	out.Name, out.unnest, out.renamed = field.Name, field.Unnest, field.Renamed
	e := field.Expr
	if field.Unnest {
		e = e.Elements()
	}
	if out.value, err = bind(e); err != nil {
		return out, err
	}
	if out.Type = out.value.Type(); field.Unnest {
		out.Type = out.Type.Members[0].Type
	}
	written := field.Expr.Expression()
	texts := strings.Join(slices.AppendSeq([]string{written.Text}, maps.Values(written.Params)), "")
	out.mayHaveTabs = out.Type.Kind.InBytes() && (slices.Contains(e.Reads(), dag.Field{}) || strings.Contains(texts, "\t"))
	return out, nil
}

// projector makes the columns of a select list from batches of one schema.
type projector struct {
	positional bool
	outputs    []output
	// names has the columns of outputs while the list is being made.
	names []table.Column

	schema   *table.Schema
	columns  []int
	computed []*table.Vector
	nulls    table.Vector
	view     table.View
	// unnester is nil if no output has elements.
	unnester *unnester
}

// put adds a column, or lets it replace the one of its name among the first few.
func (p *projector) put(out output, among int) {
	if at := table.IndexOf(p.names[:among], out.Name); at >= 0 && !p.positional {
		p.outputs[at], p.names[at] = out, out.Column
	} else {
		p.outputs, p.names = append(p.outputs, out), append(p.names, out.Column)
	}
}

// finish ends the list. A computed column that nobody needs keeps its name and place, but is null.
func (p *projector) finish(needs dag.Needs) {
	p.schema, p.computed = &table.Schema{Positional: p.positional}, make([]*table.Vector, len(p.outputs))
	for i := range p.outputs {
		out := &p.outputs[i]
		out.unused = !p.positional && !out.unnest && !needs.Has(out.Name)
		if out.unused && out.value != nil {
			out.Type = table.Type{}
		}
		if p.positional {
			out.Name = ""
		}
		if out.unnest {
			p.unnester = &unnester{projector: p, vectors: make([]table.Vector, len(p.outputs))}
		}
		p.schema.Columns, p.columns = append(p.schema.Columns, out.Column), append(p.columns, out.from)
	}
}

// needsLines reports whether a field without a name may hold tabs, and so be several columns.
func (p *projector) needsLines() bool {
	return p.positional && slices.ContainsFunc(p.outputs, func(out output) bool { return out.mayHaveTabs })
}

// compute evaluates the fields, for write to pass on.
func (p *projector) compute(batch *table.Batch) (err error) {
	p.nulls.Len = batch.Len
	for i := range p.outputs {
		switch out := &p.outputs[i]; {
		case out.value == nil:
		case out.unused:
			p.computed[i] = &p.nulls
		default:
			if p.computed[i], err = out.value.Eval(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *projector) write(batch *table.Batch, emit func(*table.Batch) error) error {
	projected := p.view.Columns(batch, p.schema, p.columns, p.computed)
	if p.unnester != nil {
		return p.unnester.write(projected, emit)
	}
	return emit(projected)
}
