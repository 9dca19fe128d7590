package expr

import (
	"strconv"
	"strings"
)

// String gives text that parses to the same tree.
func (n *node) String() string {
	var p printer
	p.node(n, levelOr)
	return p.String()
}

// briefLength is the most characters of an expression that a message shows.
const briefLength = 80

func (n *node) brief() string {
	if text := []rune(n.String()); len(text) > briefLength {
		return string(text[:briefLength]) + "..."
	}
	return n.String()
}

type printer struct{ strings.Builder }

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

// negatedInside reports whether n is a `not` that is written inside its operand, as in `not in`.
func (n *node) negatedInside() bool {
	return n.is("not") && n.args[0].form == formOperator && (levels[n.args[0].text] == levelIs || levels[n.args[0].text] == levelMatch)
}

func (n *node) level() level {
	switch {
	case n.negatedInside():
		return levels[n.args[0].text]
	case n.form == formOperator:
		return levels[n.text]
	case n.form == formNumber || n.form == formInterval:
		// A dot or a bracket after these would be misread.
		return levelSign
	default:
		return levelAtom
	}
}

// node writes n, in brackets if it binds less tightly than least.
func (p *printer) node(n *node, least level) {
	if n.level() < least {
		p.write("(")
		defer p.write(")")
	}
	switch n.form {
	case formField:
		if n.field.Path == "" {
			p.write("$", strconv.Itoa(n.field.Column))
		} else {
			p.name(n.field.Path, strings.Split(n.field.Path, "."))
		}
	case formNull:
		p.write("null")
	case formBoolean, formNumber:
		p.write(n.text)
	case formString:
		p.write("'", strings.ReplaceAll(n.text, "'", "''"), "'")
	case formParam:
		p.write("$(", n.text, ")")
	case formInterval:
		p.interval(n)
	case formCast, formTryCast:
		p.cast(n)
	case formCase, formCaseOf:
		p.caseOf(n)
	case formMember:
		p.node(n.args[0], levelAtom)
		p.write(".")
		p.name(n.text, []string{n.text})
	case formIndex:
		p.node(n.args[0], levelAtom)
		p.list("[", n.args[1:], "]")
	case formList:
		p.list("[", n.args, "]")
	case formElements:
		p.list("unnest(", n.args, ")")
	case formCall:
		p.list(n.text+"(", n.args, ")")
	case formOperator:
		if n.negatedInside() {
			p.operator(n.args[0], "not ")
		} else {
			p.operator(n, "")
		}
	}
}

// name writes a name or a path, in quotes unless all its parts are plain words.
func (p *printer) name(whole string, parts []string) {
	for _, part := range parts {
		if part == "" || prefixOf(part, startsWord) == "" || prefixOf(part, extendsWord) != part || isReserved(strings.ToLower(part)) {
			p.write(`"`, strings.ReplaceAll(whole, `"`, `""`), `"`)
			return
		}
	}
	p.write(whole)
}

func (p *printer) list(opener string, items []*node, closer string) {
	p.write(opener)
	for i, item := range items {
		if i > 0 {
			p.write(", ")
		}
		p.node(item, levelOr)
	}
	p.write(closer)
}

func (p *printer) interval(n *node) {
	count := n.args[0]
	if count.form == formString || count.form == formParam || count.form == formNumber && count.text[0] != '-' {
		p.list("interval ", n.args, "")
	} else {
		p.list("interval (", n.args, ")")
	}
	if n.text != "" {
		p.write(" ", n.text)
	}
}

func (p *printer) cast(n *node) {
	_, oneWord := sqlTypes[n.text]
	switch {
	case n.form == formTryCast:
		p.list("try_cast(", n.args, " as "+n.text+")")
	case oneWord && n.args[0].form == formString:
		p.list(n.text+" ", n.args, "")
	default:
		p.list("cast(", n.args, " as "+n.text+")")
	}
}

func (p *printer) caseOf(n *node) {
	args := n.args
	if p.write("case"); n.form == formCaseOf {
		p.list(" ", args[:1], "")
		args = args[1:]
	}
	for ; len(args) > 1; args = args[2:] {
		p.list(" when ", args[:1], "")
		p.list(" then ", args[1:2], "")
	}
	if args[0].form != formNull {
		p.list(" else ", args, "")
	}
	p.write(" end")
}

func (p *printer) operator(n *node, not string) {
	binds := levels[n.text]
	switch {
	case n.text == "not":
		p.write("not ")
		p.node(n.args[0], binds)
		return
	case n.text == "negate":
		p.write("-")
		p.node(n.args[0], levelAtom)
		return
	case binds >= levelConcat:
		p.node(n.args[0], binds)
	default:
		p.node(n.args[0], binds+1)
	}
	switch {
	case binds == levelIs:
		p.write(" is ", not, strings.TrimPrefix(n.text, "is "))
	case n.text == "in":
		p.list(" "+not+"in (", n.args[1:], ")")
		return
	default:
		p.write(" ", not, n.text)
	}
	for i, arg := range n.args[1:] {
		switch {
		case i == 0:
		case n.text == "between":
			p.write(" and")
		case binds == levelMatch:
			p.write(" escape")
		default:
			p.write(" ", n.text)
		}
		p.write(" ")
		p.node(arg, binds+1)
	}
}
