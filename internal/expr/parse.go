package expr

import (
	"fmt"
	"slices"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/table"
)

// maxDepth bounds the syntax tree, and with it the stack of all that walks the tree.
const maxDepth = 200

// level is how tightly an operator binds.
type level uint8

const (
	levelOr level = iota + 1
	levelAnd
	levelNot
	levelIs
	levelCompare
	levelMatch
	levelConcat
	levelAdd
	levelMultiply
	levelSign
	levelAtom
)

// levels holds the operators of the tree. The parser writes the others in terms of these.
var levels = map[string]level{
	"or": levelOr, "and": levelAnd, "not": levelNot, "is null": levelIs, "is distinct from": levelIs,
	"=": levelCompare, "<>": levelCompare, "<": levelCompare, "<=": levelCompare, ">": levelCompare, ">=": levelCompare,
	"between": levelMatch, "in": levelMatch, "like": levelMatch, "ilike": levelMatch, "||": levelConcat,
	"+": levelAdd, "-": levelAdd, "*": levelMultiply, "/": levelMultiply, "//": levelMultiply, "%": levelMultiply,
	"negate": levelSign,
}

var otherSpellings = map[string]string{"==": "=", "!=": "<>", "is": "is null"}

// reserved lists the words that name a field only in double quotes.
var reserved = strings.Fields("and as between case cast else false ilike in is like not null or then true try_cast when")

type parser struct {
	source dag.Expression
	next   token
	// end is where the last token that was taken ends, and name the last name in a path.
	end     int
	name    string
	nesting int
}

// Parse reads one expression. Its error is a *SyntaxError.
func Parse(e dag.Expression) (*Expr, error) {
	return parseAll(e, func(p *parser) *Expr { return p.checked(p.expression(levelOr)) })
}

// ParseFields reads a select list. Its error is a *SyntaxError.
func ParseFields(e dag.Expression) ([]Field, error) {
	return parseAll(e, func(p *parser) []Field {
		fields := []Field{p.selectField()}
		for p.accept(",") && p.next.kind != tokenEnd {
			if len(fields) == table.MaxColumns {
				p.fail(p.next.start, "there are more fields than the limit of %d", table.MaxColumns)
			}
			fields = append(fields, p.selectField())
		}
		if p.next.kind != tokenEnd {
			p.expected("a comma or `as`")
		}
		return fields
	})
}

// parseAll turns the panic of fail into an error.
func parseAll[T any](e dag.Expression, read func(*parser) T) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			mistake, ok := cause.(*SyntaxError)
			if !ok {
				panic(cause)
			}
			err = mistake
		}
	}()
	p := &parser{source: e}
	p.take()
	whole := read(p)
	if p.next.kind != tokenEnd {
		p.expected("an operator or the end")
	}
	return whole, nil
}

func (p *parser) fail(offset int, format string, args ...any) {
	panic(&SyntaxError{Offset: offset, Text: p.source.Text, Message: fmt.Sprintf(format, args...)})
}

func (p *parser) expected(what string) {
	if p.next.kind == tokenEnd {
		p.fail(p.next.start, "expected %s, but the text ends", what)
	}
	p.fail(p.next.start, "expected %s, not %.63s", what, p.source.Text[p.next.start:p.next.end])
}

func (p *parser) take() token {
	taken := p.next
	p.end, p.next = taken.end, p.scan(taken.end)
	return taken
}

func (p *parser) accept(key string) bool {
	found := p.next.key == key
	if found {
		p.take()
	}
	return found
}

func (p *parser) expect(key string) {
	if !p.accept(key) {
		p.expected("`" + key + "`")
	}
}

// second is the token after the next.
func (p *parser) second() token { return p.scan(p.next.end) }

func (p *parser) identifier() string {
	if p.next.kind != tokenWord && p.next.kind != tokenQuoted {
		p.expected("a name")
	}
	return p.take().text
}

func (p *parser) node(form form, text string, offset int, args ...*node) *node {
	n := &node{form: form, text: text, offset: offset, args: args}
	for _, arg := range args {
		n.depth = max(n.depth, arg.depth+1)
	}
	if n.depth > maxDepth {
		p.tooDeep(offset)
	}
	return n
}

func (p *parser) tooDeep(offset int) {
	p.fail(offset, "the expression is nested deeper than the limit of %d", maxDepth)
}

func (p *parser) selectField() (field Field) {
	if p.accept("*") {
		field.Star = true
		if p.accept("exclude") {
			bracketed := p.accept("(")
			for more := true; more; more = bracketed && p.accept(",") {
				field.Exclude = append(field.Exclude, p.identifier())
			}
			if bracketed {
				p.expect(")")
			}
		}
		return field
	}
	start := p.next.start
	if field.Unnest = p.next.key == "unnest" && p.second().key == "("; field.Unnest {
		p.take()
		p.take()
	}
	field.Expr = p.checked(p.expression(levelOr))
	if field.Unnest {
		p.expect(")")
	}
	switch field.Name = p.source.Text[start:p.end]; {
	case p.accept("as"):
		field.Name, field.Renamed = p.identifier(), true
	case field.Expr.root.field.Path != "" && !field.Unnest:
		field.Name = p.name
	}
	return field
}

// expression reads as far as the operators bind at least as tightly as least.
func (p *parser) expression(least level) *node {
	// A level of the tree takes at most two calls: one for an operand, and one for its brackets.
	if p.nesting++; p.nesting > 2*maxDepth+2 {
		p.tooDeep(p.next.start)
	}
	left := p.prefixed()
	for {
		name, negated := p.next.key, p.next.key == "not"
		if negated {
			name = p.second().key
		}
		if usual, found := otherSpellings[name]; found {
			name = usual
		}
		binds := levels[name]
		if binds < least || binds == levelNot || binds == levelSign || negated && binds != levelMatch {
			p.nesting--
			return left
		}
		offset := p.take().start
		if negated {
			p.take()
		}
		if left = p.infix(name, offset, left); negated {
			left = p.node(formOperator, "not", offset, left)
		}
	}
}

// infix reads what follows an operator.
func (p *parser) infix(name string, offset int, left *node) *node {
	binds, args := levels[name], []*node{left}
	switch name {
	case "is null":
		return p.is(offset, left)
	case "in":
		p.expect("(")
		if p.next.key == ")" {
			p.expected("a value")
		}
		return p.node(formOperator, name, offset, append(args, p.list(")")...)...)
	}
	args = append(args, p.expression(binds+1))
	switch {
	case name == "between":
		p.expect("and")
		args = append(args, p.expression(binds+1))
	case binds == levelMatch && p.accept("escape"):
		args = append(args, p.expression(binds+1))
	case binds == levelCompare && levels[p.next.key] == levelCompare:
		p.fail(p.next.start, "comparisons cannot be chained: join them with `and`")
	case binds <= levelAnd:
		for p.accept(name) {
			args = append(args, p.expression(binds+1))
		}
	}
	return p.node(formOperator, name, offset, args...)
}

func (p *parser) is(offset int, left *node) (test *node) {
	negated := p.accept("not")
	switch {
	case p.accept("null"):
		test = p.node(formOperator, "is null", offset, left)
	case p.accept("distinct"):
		p.expect("from")
		test = p.node(formOperator, "is distinct from", offset, left, p.expression(levelIs+1))
	case p.next.key == "true" || p.next.key == "false":
		test, negated = p.node(formOperator, "is distinct from", offset, left, p.node(formBoolean, p.take().key, offset)), !negated
	default:
		p.expected("`null`, `true`, `false` or `distinct from`")
	}
	if negated {
		return p.node(formOperator, "not", offset, test)
	}
	return test
}

func (p *parser) prefixed() *node {
	offset := p.next.start
	switch {
	case p.accept("not"):
		return p.node(formOperator, "not", offset, p.expression(levelNot))
	case p.accept("+"):
		return p.expression(levelSign)
	case p.accept("-"):
		operand := p.expression(levelSign)
		if operand.form != formNumber {
			return p.node(formOperator, "negate", offset, operand)
		}
		// The sign is part of a number, so that the least integer of a type has that type.
		return p.node(formNumber, strings.TrimPrefix("-"+operand.text, "--"), offset)
	default:
		return p.suffixed(p.atom())
	}
}

func (p *parser) suffixed(n *node) *node {
	for {
		switch offset := p.next.start; {
		case p.accept("::"):
			n = p.castTo(formCast, offset, n)
		case p.accept("["):
			n = p.node(formIndex, "", offset, n, p.expression(levelOr))
			p.expect("]")
		case !p.accept("."):
			return n
		case n.field.Path != "":
			p.name = p.identifier()
			if n.field.Path += "." + p.name; paramPattern.MatchString(n.field.Path) || len(n.field.Path) > maxPathBytes {
				p.fail(offset, "this cannot be the path of a field")
			}
		default:
			n = p.node(formMember, p.identifier(), offset, n)
		}
	}
}

// maxPathBytes keeps the work on a path of many names small.
const maxPathBytes = 4096

// list reads expressions up to a closing bracket.
func (p *parser) list(closer string) (items []*node) {
	for !p.accept(closer) {
		items = append(items, p.expression(levelOr))
		if !p.accept(",") && p.next.key != closer {
			p.expected("a comma or `" + closer + "`")
		}
	}
	return items
}

func isReserved(word string) bool { return slices.Contains(reserved, word) }
