package expr

import (
	"bytes"
	"cmp"
	"errors"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
	"dagjob.dev/dagjob/internal/table/cast"
)

// outcomes is a comparison: the set of orders for which it is true.
type outcomes uint8

const (
	below outcomes = 1 << iota
	equal
	above
)

var comparisons = map[string]outcomes{"<": below, "<=": below | equal, "=": equal, "<>": below | above, ">=": above | equal, ">": above}

// has is 1 if the comparison is true for an order of -1, 0 or 1, and else 0.
func (o outcomes) has(order int) int { return int(o>>(uint(order+1)&3)) & 1 }

// swapped is the same comparison with its sides exchanged.
func (o outcomes) swapped() outcomes { return o&equal | o&below<<2 | o&above>>2 }

// orders reports whether the comparison tells below from above.
func (o outcomes) orders() bool { return o != o.swapped() }

// isExact reports whether exactAt can give the values of a type.
func isExact(t table.Type) bool { return t.Kind.InInts() }

// exactAt gives a number, or the seconds of a date or a time.
func exactAt(v *table.Vector, i int) decimal.Value {
	if v.Type.Kind == table.Date {
		return decimal.Value{Small: v.Ints[i] * table.SecondsPerDay}
	}
	return v.Decimal(i)
}

// meet converts two terms so that they can be compared: both are then exact, or Floats, or text or JSON, or of one type.
func (b *binder) meet(n *node, x, y *term) (_, _ *term) {
	if isTextOrJSON(x.typ) && !isTextOrJSON(y.typ) {
		y, x = b.meet(n, y, x)
		return x, y
	}
	isNumber := func(t table.Type) bool { return t.Kind.Numeric() || t.Kind == table.Boolean }
	switch readable := isTextOrJSON(y.typ); {
	case isTextOrJSON(x.typ), isInstant(x.typ) && isInstant(y.typ), x.typ.Kind == table.Time && y.typ.Kind == table.Time:
		return x, y
	case isInterval(x.typ) && isInterval(y.typ):
		return b.intervalSeconds(x, false), b.intervalSeconds(y, false)
	case x.typ.Kind == table.Float && (readable || isNumber(y.typ)), y.typ.Kind == table.Float && isNumber(x.typ):
		float := floatOf(x.typ, y.typ)
		return b.cast(x, float), b.cast(y, float)
	case isNumber(x.typ) && isNumber(y.typ):
		return x, y
	case readable && isInstant(x.typ):
		return x, b.asSeconds(y, x.typ)
	case readable && x.typ.Kind == table.Time:
		return x, b.cast(y, table.Type{Kind: table.Time, Scale: 9})
	case readable && x.typ.Kind.Exact():
		return x, b.asNumber(y)
	case readable && !isInterval(x.typ):
		return x, b.cast(y, x.typ)
	}
	_, united := b.unite(n, []*term{x, y})
	return united[0], united[1]
}

func (b *binder) compare(n *node, wanted outcomes, x, y *term) *term {
	if x.isNull() || y.isNull() {
		return nullTerm(n, booleanType)
	}
	if x.constant != nil && y.constant == nil {
		x, y, wanted = y, x, wanted.swapped()
	}
	written := x
	switch x, y = b.meet(n, x, y); {
	case isTextOrJSON(x.typ):
		return b.compareTexts(n, wanted, x, y)
	case x.typ.Kind == table.Float:
		return b.condition(n, func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
			return compareFloats(kept, wanted, in[0].Floats, in[1].Floats), nil
		}, x, y)
	case !isExact(x.typ):
		return b.condition(n, byOrder(wanted, func(x, y *table.Vector, i int) (int, error) { return orderOf(x, i, y, i), nil }), x, y)
	case y.constant != nil && wanted != below|above && exactAt(y.constant, 0).Finite():
		return b.within(n, &limits{
			subject: x, written: written.node, instants: isInstant(y.typ),
			each: []limit{{wanted, exactAt(y.constant, 0)}},
		})
	}
	slowly := byOrder(wanted, func(x, y *table.Vector, i int) (int, error) {
		return decimal.Compare(exactAt(x, i), exactAt(y, i)), nil
	})
	return b.condition(n, func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
		if xFactor, yFactor, _, ok := aligned(in[0], in[1]); ok && (xFactor == yFactor || fits(in[0].Ints, xFactor) && fits(in[1].Ints, yFactor)) {
			return compareInts(kept, wanted, in[0].Ints, in[1].Ints, xFactor, yFactor), nil
		}
		return slowly(kept, in)
	}, x, y)
}

func compareInts(kept []int32, wanted outcomes, xs, ys []int64, xFactor, yFactor int64) []int32 {
	if xFactor == yFactor {
		xFactor, yFactor = 1, 1
	}
	n := 0
	for i, y := range ys[:len(xs)] {
		x, y := xs[i]*xFactor, y*yFactor
		kept[n] = int32(i)
		n += wanted.has(count(x > y) - count(x < y))
	}
	return kept[:n]
}

func compareFloats(kept []int32, wanted outcomes, xs, ys []float64) []int32 {
	n := 0
	for i, y := range ys[:len(xs)] {
		x := xs[i]
		kept[n] = int32(i)
		// Only NaN differs from itself. It lies above all else.
		n += wanted.has(count(x > y) - count(x < y) + count(x != x) - count(y != y))
	}
	return kept[:n]
}

// byOrder makes a matcher from a function that orders two values, which are not null.
func byOrder(wanted outcomes, order func(x, y *table.Vector, i int) (int, error)) matcher {
	return func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
		n, x, y := 0, in[0], in[1]
		for i := range x.Len {
			if x.IsNull(i) || y.IsNull(i) {
				continue
			}
			sign, err := order(x, y, i)
			if err != nil {
				return nil, &valueError{row: i, err: err}
			}
			kept[n] = int32(i)
			n += wanted.has(sign)
		}
		return kept[:n], nil
	}
}

// orderOf compares two values of one type. Inside a nested value, a null is equal to a null and above all else.
func orderOf(x *table.Vector, i int, y *table.Vector, j int) int {
	switch kind := x.Type.Kind; {
	case x.IsNull(i) || y.IsNull(j):
		return count(x.IsNull(i)) - count(y.IsNull(j))
	case kind.InInts():
		return decimal.Compare(x.Decimal(i), y.Decimal(j))
	case kind == table.Float:
		return decimal.CompareFloats(x.Floats[i], y.Floats[j])
	case kind.InBytes():
		return bytes.Compare(x.At(i), y.At(j))
	case kind == table.Struct:
		return orderOfChildren(x, i, y, j)
	}
	xs, ys := x.Spans[i], y.Spans[j]
	for k := range min(xs.End-xs.Start, ys.End-ys.Start) {
		if order := orderOfChildren(x, int(xs.Start+k), y, int(ys.Start+k)); order != 0 {
			return order
		}
	}
	return cmp.Compare(xs.End-xs.Start, ys.End-ys.Start)
}

func orderOfChildren(x *table.Vector, i int, y *table.Vector, j int) int {
	for child := range x.Children {
		if order := orderOf(x.Children[child], i, y.Children[child], j); order != 0 {
			return order
		}
	}
	return 0
}

// isDeclared reports whether a term is text whose type was declared. Such text is compared byte by byte.
func isDeclared(t *term) bool { return t.typ.Kind == table.String && !t.literal }

// onlyBytesCount reports whether nothing but the bytes of x's text decide its order against y.
func onlyBytesCount(wanted outcomes, x, y *term) bool {
	if isText(x.typ) && isText(y.typ) && (isDeclared(x) || isDeclared(y) || x.literal && y.literal) {
		return true
	}
	if y.constant == nil || !isText(y.typ) {
		return false
	}
	text := y.constant.At(0)
	_, instant := table.ParseInstant(text)
	_, notNumber := decimal.Parse(text)
	if x.typ.Kind == table.JSON {
		return !instant && notNumber != nil && !wanted.orders()
	}
	return !instant && (notNumber != nil || y.literal || !wanted.orders())
}

func (b *binder) compareTexts(n *node, wanted outcomes, x, y *term) *term {
	if !onlyBytesCount(wanted, x, y) {
		c := &textComparer{orders: wanted.orders(), untyped: isUntyped(x.typ) && isUntyped(y.typ), instants: !isDeclared(x) && !isDeclared(y)}
		return b.condition(n, byOrder(wanted, c.order), x, y)
	}
	return b.condition(n, func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
		n, x, y := 0, in[0], in[1]
		if wanted.orders() {
			for i := range x.Len {
				kept[n] = int32(i)
				n += wanted.has(bytes.Compare(x.At(i), y.At(i)))
			}
			return kept[:n], nil
		}
		for i := range x.Len {
			kept[n] = int32(i)
			n += count(bytes.Equal(x.At(i), y.At(i)) == (wanted == equal))
		}
		return kept[:n], nil
	}, b.asText(x), y)
}

// textComparer compares text and JSON, whose meaning differs from value to value.
type textComparer struct {
	// orders is false if only equality counts. untyped says that neither side is known to be text.
	orders, untyped, instants bool
	buffers                   [2][]byte
}

// jsonKind is the type of a JSON value. Any text counts as a string.
type jsonKind uint8

const (
	jsonString jsonKind = iota
	jsonNumber
	jsonBoolean
	jsonNested
)

func (c *textComparer) read(side int, v *table.Vector, i int) ([]byte, jsonKind) {
	raw := v.At(i)
	if v.Type.Kind != table.JSON {
		return raw, jsonString
	}
	kind := jsonString
	switch raw[0] {
	case 't', 'f':
		return raw, jsonBoolean
	case '[', '{':
		kind = jsonNested
	case '"':
	default:
		return raw, jsonNumber
	}
	c.buffers[side] = v.AppendText(c.buffers[side][:0], i)
	return c.buffers[side], kind
}

func (c *textComparer) order(xs, ys *table.Vector, i int) (int, error) {
	x, xKind := c.read(0, xs, i)
	y, yKind := c.read(1, ys, i)
	asText, kind := bytes.Compare(x, y), max(xKind, yKind)
	if kind == jsonString && c.instants && asText != 0 && max(len(x), len(y)) > len("2024-01-31") {
		if order, ok := orderInstants(x, y); ok {
			return order, nil
		}
	}
	if kind == jsonNumber || kind == jsonString && c.orders && c.untyped {
		asNumbers, ok := orderNumbers(x, y)
		switch {
		case ok && kind == jsonNumber:
			return asNumbers, nil
		case ok && asNumbers != asText:
			return 0, errors.New(quoted(xs, i) + " and " + quoted(ys, i) + " are in one order as numbers, and in another as text: " +
				"say which with cast, or with the CSV's types")
		}
	}
	if kind == jsonString || !c.orders || kind == jsonBoolean && xKind == yKind {
		return asText, nil
	}
	return 0, errors.New(quoted(xs, i) + " and " + quoted(ys, i) + " have no order: cast them to one type")
}

// quoted shows a value briefly.
func quoted(v *table.Vector, i int) string { return `"` + cast.NewError(v, i, v.Type).Value + `"` }

func orderNumbers(x, y []byte) (order int, ok bool) {
	first, err := decimal.Parse(x)
	if err != nil {
		return 0, false
	}
	second, err := decimal.Parse(y)
	return decimal.Compare(first, second), err == nil
}

func orderInstants(x, y []byte) (order int, ok bool) {
	first, ok := table.ParseInstant(x)
	if !ok {
		return 0, false
	}
	second, ok := table.ParseInstant(y)
	return cmp.Or(cmp.Compare(first.Seconds, second.Seconds), bytes.Compare(first.Fraction, second.Fraction)), ok
}
