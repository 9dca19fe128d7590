package expr

import (
	"math"
	"math/big"
	"slices"

	"dagjob.dev/dagjob/internal/decimal"
	"dagjob.dev/dagjob/internal/table"
)

// limits holds comparisons of one exact value with finite constants, which one pass can test together.
type limits struct {
	subject *term
	// written is the subject before it was converted, and instants says that text was read as seconds.
	written  *node
	instants bool
	each     []limit
}

// limit is any comparison but <>.
type limit struct {
	wanted outcomes
	value  decimal.Value
}

func (l *limits) sameSubject(o *limits) bool {
	return l != nil && o != nil && l.subject.typ.Equal(o.subject.typ) && (l.instants == o.instants || isInstant(l.subject.typ)) &&
		(l.written == o.written || l.written.form == formField && o.written.form == formField && l.written.field == o.written.field)
}

func (l *limits) and(o *limits) *limits {
	both := *l
	both.each = slices.Concat(l.each, o.each)
	return &both
}

// bounds gives the least and the greatest integer that pass, for a vector of a scale.
func (l *limits) bounds(scale int32) (least, greatest int64) {
	low, high := big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64)
	for _, limit := range l.each {
		floor, whole := inUnits(limit.value, l.subject.typ, scale)
		if limit.wanted&below == 0 {
			if from := new(big.Int).Add(floor, big.NewInt(int64(count(!whole || limit.wanted == above)))); from.Cmp(low) > 0 {
				low = from
			}
		}
		if limit.wanted&above == 0 {
			if to := new(big.Int).Sub(floor, big.NewInt(int64(count(whole && limit.wanted == below)))); to.Cmp(high) < 0 {
				high = to
			}
		}
	}
	if low.Cmp(high) > 0 {
		return 1, 0
	}
	return low.Int64(), high.Int64()
}

// inUnits gives what exactAt gave as an entry of Ints, rounded down. It reports whether nothing was cut.
func inUnits(value decimal.Value, t table.Type, scale int32) (floor *big.Int, whole bool) {
	divisor := decimal.BigPower(value.Scale)
	if t.Kind == table.Date {
		divisor.Mul(divisor, big.NewInt(table.SecondsPerDay))
	}
	floor = new(big.Int).Mul(value.Integer(), decimal.BigPower(scale))
	_, rest := floor.DivMod(floor, divisor, new(big.Int))
	return floor, rest.Sign() == 0
}

func (b *binder) within(n *node, l *limits) *term {
	// The bounds are kept by scale, since each Number has its own.
	var known [decimal.SmallDigits + 1]struct {
		least, greatest int64
		set             bool
	}
	boundsAt := func(scale int32) (least, greatest int64) {
		bounds := &known[scale]
		if !bounds.set {
			bounds.least, bounds.greatest = l.bounds(scale)
			bounds.set = true
		}
		return bounds.least, bounds.greatest
	}
	t := b.condition(n, func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
		v := in[0]
		if scale, ok := smallScale(v); ok {
			least, greatest := boundsAt(scale)
			return selectRange(kept, v.Ints, least, greatest), nil
		}
		n := 0
		for i := range v.Len {
			kept[n] = int32(i)
			if value := v.Decimal(i); value.Big == nil && uint32(value.Scale) <= decimal.SmallDigits {
				least, greatest := boundsAt(value.Scale)
				n += count(least <= value.Small) & count(value.Small <= greatest)
			} else if !v.IsNull(i) {
				n += count(!slices.ContainsFunc(l.each, func(l limit) bool { return l.wanted.has(decimal.Compare(value, l.value)) == 0 }))
			}
		}
		return kept[:n], nil
	}, l.subject)
	if t.constant == nil {
		t.limits = l
	}
	return t
}

// in binds a list as a set where its constants allow, and the rest of it as comparisons.
func (b *binder) in(n *node, value *term, items []*term) *term {
	return b.reuse(value, func(value func() *term) *term {
		var tests []*term
		var subject *limits
		var numbers []decimal.Value
		var texts []string
		sample := value()
		for _, item := range items {
			if item.constant != nil && !item.isNull() && isTextOrJSON(sample.typ) && isText(item.typ) && onlyBytesCount(equal, sample, item) {
				texts = append(texts, string(item.constant.At(0)))
				continue
			}
			test := b.compare(n, equal, value(), item)
			if subject == nil {
				subject = test.limits
			}
			if subject.sameSubject(test.limits) {
				numbers = append(numbers, test.limits.each[0].value)
			} else {
				tests = append(tests, test)
			}
		}
		if len(numbers) > 0 {
			tests = slices.Insert(tests, 0, b.condition(n, inNumbers(numbers), subject.subject))
		}
		if len(texts) > 0 {
			tests = slices.Insert(tests, 0, b.condition(n, inTexts(texts), b.asText(sample)))
		}
		return b.connect(n, true, tests)
	})
}

// searchedItems is the most items for which a search through all of them is quicker than a map.
const searchedItems = 8

func inTexts(texts []string) matcher {
	set := map[string]bool{}
	for _, text := range texts {
		set[text] = true
	}
	if len(texts) > searchedItems {
		return eachText(func(text []byte) bool { return set[string(text)] })
	}
	return eachText(func(text []byte) bool {
		for _, item := range texts {
			if item == string(text) {
				return true
			}
		}
		return false
	})
}

// integerSet finds most integers that it lacks by one bit.
type integerSet struct {
	bits    [1 << 10 / 64]uint64
	members map[int64]bool
}

func (s *integerSet) add(value int64) {
	s.bits[value>>6&15] |= 1 << (value & 63)
	s.members[value] = true
}

func (s *integerSet) has(value int64) bool {
	return s.bits[value>>6&15]>>(value&63)&1 != 0 && s.members[value]
}

func inNumbers(numbers []decimal.Value) matcher {
	slices.SortFunc(numbers, decimal.Compare)
	var sets [decimal.SmallDigits + 1]*integerSet
	return func(kept []int32, in []*table.Vector) ([]int32, *valueError) {
		v, n := in[0], 0
		scale, small := smallScale(v)
		if !small {
			for i := range v.Len {
				_, found := slices.BinarySearchFunc(numbers, exactAt(v, i), decimal.Compare)
				kept[n] = int32(i)
				n += count(found)
			}
			return kept[:n], nil
		}
		if sets[scale] == nil {
			sets[scale] = &integerSet{members: map[int64]bool{}}
			for _, number := range numbers {
				if floor, whole := inUnits(number, v.Type, scale); whole && floor.IsInt64() {
					sets[scale].add(floor.Int64())
				}
			}
		}
		set := sets[scale]
		for i, value := range v.Ints {
			kept[n] = int32(i)
			n += count(set.has(value))
		}
		return kept[:n], nil
	}
}
