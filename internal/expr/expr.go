// Package expr parses SQL's scalar expressions, and evaluates them a column at a time.
//
// An Expr is a syntax tree that knows no types. Bind gives it the types of a schema, and makes an
// Evaluator. Where data has types, the answers are DuckDB's; docs/tables.md lists the differences.
package expr

import (
	"slices"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// form is what a node of the syntax tree is.
type form uint8

const (
	formField form = iota
	formNull
	// The next three hold their value in text.
	formBoolean
	formNumber
	formString
	// formParam has its name in text.
	formParam
	// formInterval has its unit in text, and a count. Without a unit, its argument is text such as '1 day'.
	formInterval
	// formCast and formTryCast have their type's name in text.
	formCast
	formTryCast
	// formCase has pairs of a condition and a result, and then the result for all other rows.
	// formCaseOf starts with a value, and has other values in place of the conditions.
	formCase
	formCaseOf
	// formMember has the member's name in text.
	formMember
	formIndex
	formList
	// formElements is the argument of unnest.
	formElements
	// formOperator and formCall have their name in text, in lower case.
	formOperator
	formCall
)

// node never changes once the parser has returned it.
type node struct {
	form  form
	text  string
	args  []*node
	field dag.Field
	// value is a param's.
	value  string
	target table.Type
	// offset is where the node's own word or sign stands in the source.
	offset int
	depth  int
}

func (n *node) is(operator string) bool { return n.form == formOperator && n.text == operator }

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, arg := range n.args {
		arg.walk(visit)
	}
}

// reads lists the fields that n names, each once, in the order written.
func (n *node) reads() (fields []dag.Field) {
	seen := map[dag.Field]bool{}
	n.walk(func(n *node) {
		if n.form == formField && !seen[n.field] {
			seen[n.field], fields = true, append(fields, n.field)
		}
	})
	return fields
}

// Expr is a parsed expression. It never changes.
type Expr struct{ root *node }

// Field is one entry of a select list.
type Field struct {
	// Name is what follows `as`, or else the last name of a path, or else the text as written.
	Name string
	// Renamed says that Name follows `as`.
	Renamed bool
	// Expr is nil for a Star.
	Expr *Expr
	// Unnest says that Expr gives lists, and the field their elements.
	Unnest bool
	// Star is all the columns but those in Exclude.
	Star    bool
	Exclude []string
}

// Reads lists the fields that the expression names, each once. The zero Field is $0.
func (e *Expr) Reads() []dag.Field { return e.root.reads() }

// Field reports whether the expression is nothing but a field.
func (e *Expr) Field() (dag.Field, bool) { return e.root.field, e.root.form == formField }

// Conjuncts cuts the expression at its outermost `and`s.
func (e *Expr) Conjuncts() []*Expr {
	if !e.root.is("and") {
		return []*Expr{e}
	}
	var conjuncts []*Expr
	for _, arg := range e.root.args {
		conjuncts = append(conjuncts, (&Expr{arg}).Conjuncts()...)
	}
	return conjuncts
}

// Rename gives the expression with other fields. It reports whether every field had another.
func (e *Expr) Rename(to func(dag.Field) (dag.Field, bool)) (*Expr, bool) {
	root, ok := e.root.rename(to)
	if !ok {
		return nil, false
	}
	return &Expr{root}, true
}

func (n *node) rename(to func(dag.Field) (dag.Field, bool)) (_ *node, ok bool) {
	renamed := *n
	if n.form == formField {
		renamed.field, ok = to(n.field)
		// No text could name a field that looks like a param.
		return &renamed, ok && !paramPattern.MatchString(renamed.field.Path)
	}
	renamed.args = slices.Clone(n.args)
	for i, arg := range n.args {
		if renamed.args[i], ok = arg.rename(to); !ok {
			return nil, false
		}
	}
	return &renamed, true
}

// Expression gives text that parses to the same thing, with the params that it uses.
func (e *Expr) Expression() dag.Expression {
	expression := dag.Expression{Text: e.root.String()}
	e.root.walk(func(n *node) {
		if n.form == formParam {
			if expression.Params == nil {
				expression.Params = map[string]string{}
			}
			expression.Params[n.text] = n.value
		}
	})
	return expression
}

// ReadsOf lists the fields that any of the expressions names, each once.
func ReadsOf(expressions []*Expr) []dag.Field {
	all := &node{form: formList}
	for _, e := range expressions {
		all.args = append(all.args, e.root)
	}
	return all.reads()
}
