package expr

import (
	"errors"
	"fmt"
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/table"
)

// Evaluator computes an expression on batches of one schema. It is not safe for concurrent use.
// Each result is valid while the batch is, and until the next call.
type Evaluator struct {
	binder *binder
	value  *term
	// test is value as a condition. It is made on first use.
	test *term
}

// Bind prepares the expression for rows of a schema. It fails as BadInput if they lack a field, or
// have a type that does not fit.
func (e *Expr) Bind(schema *table.Schema) (*Evaluator, error) {
	for _, field := range e.Reads() {
		if _, found := schema.Find(field); !found && field != (dag.Field{}) {
			return nil, fault.Finalf(fault.BadInput, "the rows have no %s: %s", field, schema.Hint(field))
		}
	}
	return e.BindOrNull(schema)
}

// BindOrNull is Bind, but a field that the rows lack is null.
func (e *Expr) BindOrNull(schema *table.Schema) (*Evaluator, error) {
	return newBinder(schema, schema.Find).evaluator(e.root)
}

// BindFields prepares the expression for batches whose columns are the given fields, as a
// table.Picker makes them. Any other field is null.
func (e *Expr) BindFields(fields []dag.Field, schema *table.Schema) (*Evaluator, error) {
	return newBinder(schema, findIn(fields, schema)).evaluator(e.root)
}

func findIn(fields []dag.Field, schema *table.Schema) func(dag.Field) (table.Ref, bool) {
	return func(field dag.Field) (table.Ref, bool) {
		column := slices.Index(fields, field)
		if column < 0 {
			return table.Ref{}, false
		}
		return table.Ref{Column: column, Type: schema.Columns[column].Type}, true
	}
}

func (b *binder) evaluator(root *node) (*Evaluator, error) {
	value, refused := attempt(func() *term { return b.result(root) })
	if refused != nil {
		return nil, fault.Finalf(fault.BadInput, "%w", refused)
	}
	return &Evaluator{binder: b, value: value}, nil
}

// Type is the type of what Eval gives.
func (v *Evaluator) Type() table.Type { return v.value.typ }

// Eval gives the expression's value for each row. A bad value fails as BadInput, with its place.
func (v *Evaluator) Eval(batch *table.Batch) (*table.Vector, error) {
	v.binder.start(batch)
	result, err := v.value.eval(table.FirstRows(batch.Len))
	return result, blame(batch, err)
}

// Select lists the rows for which the expression is true. The list is never nil.
func (v *Evaluator) Select(batch *table.Batch) ([]int32, error) {
	if v.test == nil {
		test, refused := attempt(func() *term { return v.binder.asBoolean(v.value) })
		if refused != nil {
			return nil, fault.Finalf(fault.BadInput, "%w", refused)
		}
		v.test = test
	}
	v.binder.start(batch)
	rows, err := v.test.trueRows(table.FirstRows(batch.Len))
	if len(rows) == 0 {
		rows = table.FirstRows(0)
	}
	return rows, blame(batch, err)
}

func blame(batch *table.Batch, err error) error {
	if bad, ok := errors.AsType[*valueError](err); ok {
		return batch.Blame(bad.row, fault.Finalf(fault.BadInput, "%s: %w", bad.node.describe(), bad))
	}
	return err
}

// RowOf gives the row of the batch at which Eval or Select failed, if a value was the cause.
func RowOf(err error) (int, bool) {
	bad, ok := errors.AsType[*valueError](err)
	if !ok {
		return 0, false
	}
	return bad.row, true
}

// valueError is a value that an operation cannot take.
type valueError struct {
	// A kernel sets row to a position in its vectors. Its term makes that a row of the batch, and sets node.
	row  int
	node *node
	err  error
}

func (e *valueError) Error() string { return e.err.Error() }

// refusal is an expression that cannot work on the types that it meets, whatever the values.
type refusal struct {
	node    *node
	message string
}

func (r *refusal) Error() string { return r.node.describe() + ": " + r.message }

// refuse ends the binding.
func refuse(n *node, format string, args ...any) {
	panic(&refusal{n, fmt.Sprintf(format, args...)})
}

// attempt catches the panic of refuse.
func attempt(bind func() *term) (_ *term, refused *refusal) {
	defer func() {
		if cause := recover(); cause != nil {
			var ok bool
			if refused, ok = cause.(*refusal); !ok {
				panic(cause)
			}
		}
	}()
	return bind(), nil
}

// checked refuses what is wrong with an expression whatever its fields hold, such as a bad pattern.
func (p *parser) checked(root *node) *Expr {
	b := newBinder(nil, nil)
	b.checking = true
	if _, refused := attempt(func() *term { return b.result(root) }); refused != nil {
		p.fail(refused.node.offset, "%s", refused.message)
	}
	return &Expr{root}
}

// describe names a node in a message.
func (n *node) describe() string {
	if n.form == formField {
		return n.field.String()
	}
	return "`" + n.brief() + "`"
}

// asValueError takes the error of terms that read only slots, and so can fail in no other way.
func asValueError(err error) *valueError {
	bad, _ := errors.AsType[*valueError](err)
	return bad
}
