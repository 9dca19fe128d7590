package expr

import (
	"errors"
	"fmt"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

func isText(t table.Type) bool { return t.Kind == table.String || t.Kind == table.Text }

// isTextOrJSON reports whether values of a type are read as whatever they meet.
func isTextOrJSON(t table.Type) bool { return isText(t) || t.Kind == table.JSON }

func isUntyped(t table.Type) bool { return t.Kind == table.Text || t.Kind == table.JSON }

func isInstant(t table.Type) bool { return t.Kind == table.Date || t.Kind == table.Timestamp }

func typeName(t table.Type) string {
	if isInterval(t) {
		return "an interval"
	}
	return t.String()
}

func (b *binder) explicitCast(n *node, t *term) *term {
	switch {
	case isInterval(t.typ):
		refuse(n, "an interval cannot be cast: take its epoch")
	case n.target.Kind == table.JSON && isText(t.typ):
		return b.parseJSON(n, t)
	case n.form == formTryCast:
		return b.applyToNulls(n, n.target, func(out *table.Vector, in []*table.Vector) *valueError {
			cast.Try(out, in[0], n.target)
			return nil
		}, t)
	}
	converted := *b.cast(t, n.target)
	converted.node, converted.literal = n, false
	return &converted
}

// cast converts a term. A value that fails is blamed on the term's own node.
func (b *binder) cast(t *term, to table.Type) *term {
	switch {
	case t.typ.Equal(to):
		return t
	case t.isNull():
		return nullTerm(t.node, to)
	}
	return b.applyToNulls(t.node, to, func(out *table.Vector, in []*table.Vector) *valueError {
		if bad, ok := errors.AsType[*cast.Error](cast.To(out, in[0], to)); ok {
			return &valueError{row: bad.Row, err: bad}
		}
		return nil
	}, t)
}

// need converts a term if its type is right, or is text that may spell the right thing.
func (b *binder) need(t *term, right bool, to table.Type, what string) *term {
	if !right && !isTextOrJSON(t.typ) && t.typ.Kind != table.Null {
		refuse(t.node, "this is %s, where %s is needed", typeName(t.typ), what)
	}
	return b.cast(t, to)
}

func (b *binder) asBoolean(t *term) *term {
	return b.need(t, t.typ.Kind == table.Boolean || t.typ.Kind.Numeric(), booleanType, "a condition")
}

func (b *binder) asNumber(t *term) *term {
	if t.typ.Kind.Numeric() {
		return t
	}
	return b.need(t, false, numberType, "a number")
}

func (b *binder) asFloat(t *term, to table.Type) *term {
	return b.need(t, t.typ.Kind.Numeric(), to, "a number")
}

// asInteger refuses to round.
func (b *binder) asInteger(t *term) *term {
	if t.typ.Kind == table.Int || t.isNull() {
		return b.cast(t, table.Int64)
	}
	return b.apply(t.node, table.Int64, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		value := in[0].Decimal(i).Trim()
		if value.Scale != 0 || value.Big != nil {
			return cast.NewError(in[0], i, table.Int64)
		}
		out.AppendInt(value.Small)
		return nil
	}), b.cast(b.asNumber(t), numberType))
}

func (b *binder) asText(t *term) *term {
	if isText(t.typ) {
		return t
	}
	return b.need(t, false, stringType, "text")
}

// asInstant gives a Date or a Timestamp. Text without a zone is in UTC.
func (b *binder) asInstant(t *term) *term {
	if isInstant(t.typ) {
		return t
	}
	return b.need(t, false, zonedType, "a date or a timestamp")
}

// asSeconds reads text as the exact number of seconds since 1970.
func (b *binder) asSeconds(t *term, meets table.Type) *term {
	return b.apply(t.node, numberType, eachRow(func(out *table.Vector, in []*table.Vector, i int) error {
		if days, ok := table.ParseDate(in[0].At(i)); ok {
			out.AppendDecimal(decimal.Value{Small: days * table.SecondsPerDay})
			return nil
		}
		instant, ok := cast.ReadInstant(in[0].At(i))
		if !ok {
			return cast.NewError(in[0], i, meets)
		}
		seconds := decimal.Value{Small: instant.Seconds}
		if len(instant.Fraction) > 0 {
			fraction, err := decimal.Parse(instant.Fraction)
			if err != nil {
				return fmt.Errorf("the fraction of a second %w", err)
			}
			fraction.Scale = int32(len(instant.Fraction))
			seconds = decimal.Add(seconds, fraction)
		}
		out.AppendDecimal(seconds)
		return nil
	}), b.asText(t))
}

// floatOf is the type in which two values meet if one is a Float.
func floatOf(x, y table.Type) table.Type {
	if x.Kind == table.Float && x.Bits == 64 || y.Kind == table.Float && y.Bits == 64 || x.Kind != table.Float && y.Kind != table.Float {
		return table.Float64
	}
	return table.Float32
}

// adopt gives an integer literal the integer type that it meets, if that holds it.
func (b *binder) adopt(t *term, meets table.Type) *term {
	if t.literal && t.typ.Kind == table.Int && meets.Kind == table.Int {
		if adopted := b.cast(t, meets); adopted.constant != nil {
			return adopted
		}
	}
	return t
}

// commonType is the type of a value that may come from either of two.
func commonType(x, y table.Type) (table.Type, bool) {
	if isTextOrJSON(y) {
		x, y = y, x
	}
	switch {
	case isInterval(x) != isInterval(y) && x.Kind != table.Null && y.Kind != table.Null:
		return x, false
	case x.Kind.Numeric() && y.Kind.Numeric() && (x.Kind == table.Float || y.Kind == table.Float):
		return floatOf(x, y), true
	case !isTextOrJSON(x) || isTextOrJSON(y) || y.Kind == table.Null || x.Kind == table.JSON && y.Kind.Nested():
		return cast.Unite(x, y)
	case y.Kind.Exact():
		return numberType, true
	default:
		return y, true
	}
}

// unite converts terms to one type. Literals have the last word, and a string literal none unless all are.
func (b *binder) unite(n *node, terms []*term) (united table.Type, converted []*term) {
	for _, literals := range []bool{false, true} {
		for _, t := range terms {
			if t.literal != literals || t.literal && isText(t.typ) && isText(united) {
				continue
			}
			next, ok := commonType(united, b.adopt(t, united).typ)
			if !ok {
				refuse(n, "%s and %s do not go together: cast one of them", typeName(united), typeName(t.typ))
			}
			united = next
		}
	}
	for _, t := range terms {
		converted = append(converted, b.cast(t, united))
	}
	return united, converted
}
