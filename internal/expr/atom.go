package expr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/spelling"
	"dagjob.dev/dagjob/internal/table"
)

// atom reads an expression that no operator can cut into.
func (p *parser) atom() *node {
	first := p.next
	switch first.kind {
	case tokenNumber:
		if _, err := decimal.Parse([]byte(first.text)); err != nil {
			p.fail(first.start, "the number %v", err)
		}
		return p.node(formNumber, p.take().text, first.start)
	case tokenString:
		return p.node(formString, p.take().text, first.start)
	case tokenColumn:
		column, err := strconv.ParseInt(p.take().text, 10, 32)
		if err != nil {
			p.fail(first.start, "the column's number is too large")
		}
		n := p.node(formField, "", first.start)
		n.field.Column = int(column)
		return n
	case tokenParam:
		value, known := p.source.Params[first.text]
		if !known {
			p.fail(first.start, "there is no param %.63q%s", first.text, spelling.Hint(first.text, slices.Sorted(maps.Keys(p.source.Params))))
		}
		n := p.node(formParam, p.take().text, first.start)
		n.value = value
		return n
	case tokenQuoted:
		return p.field()
	case tokenWord:
		return p.word()
	}
	if p.accept("[") {
		return p.node(formList, "", first.start, p.list("]")...)
	}
	if !p.accept("(") {
		p.expected("a value")
	}
	inner := p.expression(levelOr)
	p.expect(")")
	return inner
}

func (p *parser) field() *node {
	n := p.node(formField, "", p.next.start)
	p.name = p.take().text
	n.field.Path = p.name
	return n
}

func (p *parser) word() *node {
	key, offset, second := p.next.key, p.next.start, p.second()
	_, isType := sqlTypes[key]
	switch {
	case p.accept("null"):
		return p.node(formNull, "", offset)
	case key == "true" || key == "false":
		return p.node(formBoolean, p.take().key, offset)
	case p.accept("case"):
		return p.caseOf(offset)
	case p.accept("cast"):
		return p.cast(formCast, offset)
	case p.accept("try_cast"):
		return p.cast(formTryCast, offset)
	case isReserved(key):
		p.fail(offset, "expected a value, not `%s`; a field of that name needs double quotes", key)
	case key == "interval" && (second.kind == tokenString || second.kind == tokenNumber || second.kind == tokenParam || second.key == "("):
		p.take()
		return p.interval(offset)
	case isType && (second.kind == tokenString || second.kind == tokenParam):
		p.take()
		n := p.node(formCast, key, offset, p.atom())
		n.target = sqlTypes[key]
		return n
	case second.key == "(":
		return p.call()
	}
	return p.field()
}

func (p *parser) caseOf(offset int) *node {
	form, args := formCase, []*node{}
	if p.next.key != "when" {
		form, args = formCaseOf, append(args, p.expression(levelOr))
	}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		args = append(args, p.expression(levelOr))
		p.expect("then")
		args = append(args, p.expression(levelOr))
	}
	otherwise := p.node(formNull, "", offset)
	if p.accept("else") {
		otherwise = p.expression(levelOr)
	}
	p.expect("end")
	return p.node(form, "", offset, append(args, otherwise)...)
}

func (p *parser) interval(offset int) *node {
	count, name := p.atom(), ""
	if _, found := units[p.next.key]; found && len(p.next.key) > 2 {
		name = p.take().key
	} else if count.form == formNumber {
		p.expected("a unit, such as `day`")
	}
	return p.node(formInterval, name, offset, count)
}

func (p *parser) call() *node {
	first := p.take()
	name := first.key
	p.take()
	if name == "extract" {
		part := p.node(formString, p.identifier(), p.end)
		p.expect("from")
		value := p.expression(levelOr)
		p.expect(")")
		return p.node(formCall, "date_part", first.start, part, value)
	}
	function, known := functions[name]
	switch {
	case name == "unnest":
		p.fail(first.start, "unnest can only be a whole field of a select")
	case slices.Contains([]string{"sum", "count", "avg", "min", "max"}, name):
		p.fail(first.start, "%s works on many records: use an aggregate or a window step", name)
	case !known:
		p.fail(first.start, "there is no function %.63q%s", first.text, spelling.Hint(name, slices.Sorted(maps.Keys(functions))))
	}
	var args []*node
	if name == "substring" && p.next.key != ")" {
		args = append(args, p.expression(levelOr))
		if p.accept("from") {
			args = append(args, p.expression(levelOr))
		}
		if (len(args) == 1 || !p.accept("for")) && !p.accept(",") && p.next.key != ")" {
			p.expected("a comma or `)`")
		}
	}
	args = append(args, p.list(")")...)
	if len(args) < function.least || len(args) > function.most {
		p.fail(first.start, "%s takes %s, not %d", name, function.arguments(), len(args))
	}
	return p.node(formCall, name, first.start, args...)
}

func (p *parser) cast(form form, offset int) *node {
	p.expect("(")
	value := p.expression(levelOr)
	p.expect("as")
	n := p.castTo(form, offset, value)
	p.expect(")")
	return n
}

var (
	booleanType = table.Type{Kind: table.Boolean}
	numberType  = table.Type{Kind: table.Number}
	stringType  = table.Type{Kind: table.String}
	textType    = table.Type{Kind: table.Text}
	jsonType    = table.Type{Kind: table.JSON}
	dateType    = table.Type{Kind: table.Date}
	localType   = table.Type{Kind: table.Timestamp, Scale: microScale}
	zonedType   = table.Type{Kind: table.Timestamp, Scale: microScale, Zoned: true}
)

// microScale is the number of decimals in the seconds of SQL's timestamps.
const microScale = 6

// sqlTypes holds the types by DuckDB's names.
var sqlTypes = func() map[string]table.Type {
	integer := func(bits uint8, unsigned bool) table.Type {
		return table.Type{Kind: table.Int, Bits: bits, Unsigned: unsigned}
	}
	types := map[string]table.Type{}
	for names, t := range map[string]table.Type{
		"boolean bool": booleanType, "float real float4": table.Float32, "double float8": table.Float64,
		"tinyint int1": integer(8, false), "smallint int2 int16": integer(16, false),
		"integer int int4 int32": table.Int32, "bigint long int8 int64": table.Int64,
		"utinyint uint8": integer(8, true), "usmallint uint16": integer(16, true),
		"uinteger uint32": integer(32, true), "ubigint uint64": integer(64, true),
		"decimal numeric":          {Kind: table.Decimal, Precision: 18, Scale: 3},
		"varchar text string char": stringType, "blob binary bytea": {Kind: table.Binary}, "json": jsonType,
		"date": dateType, "time": {Kind: table.Time, Scale: microScale},
		"timestamp datetime localtimestamp": localType, "timestamptz": zonedType,
		"timestamp_ms": {Kind: table.Timestamp, Scale: 3}, "timestamp_ns": {Kind: table.Timestamp, Scale: 9},
	} {
		for name := range strings.FieldsSeq(names) {
			types[name] = t
		}
	}
	return types
}()

// maxListDepth bounds the [] that follow a type's name.
const maxListDepth = 8

// castTo reads the name of a type.
func (p *parser) castTo(form form, offset int, value *node) *node {
	start, name := p.next.start, p.next.key
	if p.next.kind != tokenWord {
		p.expected("a type")
	}
	target, known := sqlTypes[name]
	if !known {
		p.fail(start, "there is no type %.63q%s", p.next.text, spelling.Hint(name, slices.Sorted(maps.Keys(sqlTypes))))
	}
	switch p.take(); {
	case name == "double":
		p.accept("precision")
	case name == "timestamp" && p.accept("with"):
		p.expect("time")
		p.expect("zone")
		name, target = "timestamptz", zonedType
	case target.Kind == table.String && p.accept("("):
		// As in DuckDB, the length has no effect.
		p.digits()
		p.expect(")")
	case target.Kind == table.Decimal && p.accept("("):
		precision, scale := p.digits(), "0"
		if p.accept(",") {
			scale = p.digits()
		}
		p.expect(")")
		var err error
		name = fmt.Sprintf("decimal(%s,%s)", precision, scale)
		if target, err = table.ParseType(name); err != nil {
			p.fail(start, "%v", err)
		}
	}
	for depth := 0; depth < maxListDepth && p.next.key == "[" && p.second().key == "]"; depth++ {
		p.take()
		p.take()
		name, target = name+"[]", table.ListOf(target)
	}
	n := p.node(form, name, offset, value)
	n.target = target
	return n
}

func (p *parser) digits() string {
	if p.next.kind != tokenNumber {
		p.expected("a number")
	}
	return p.take().text
}
