package transform

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/internal/dag"
)

// The model states the rules for records naively, on the standard library alone.

type modelValue struct {
	null bool
	text string
	// json is the value as an aggregate writes it.
	json string
	// number marks a JSON number, and nested an array or an object.
	number, nested bool
}

var numberSyntax = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func (v modelValue) numericText() bool { return !v.number && numberSyntax.MatchString(v.text) }

// identity is equal for equal values. meetsNumber says whether numeric text counts as its number.
func (v modelValue) identity(meetsNumber bool) string {
	if v.number || meetsNumber && v.numericText() {
		value, _ := modelNumber(v.text)
		return value.String()
	}
	return fmt.Sprintf("%t %t %q", v.null, v.nested, v.text)
}

// compare orders values that are not null: numbers, then text, then nested values.
func (v modelValue) compare(o modelValue, numeric bool) int {
	rank := func(v modelValue) int { return map[bool]int{true: -1}[v.number] + map[bool]int{true: 1}[v.nested] }
	if numeric || v.number && o.number {
		x, _ := modelNumber(v.text)
		y, _ := modelNumber(o.text)
		return x.Cmp(y)
	}
	return cmp.Or(cmp.Compare(rank(v), rank(o)), strings.Compare(v.text, o.text))
}

func marshal[T string | float64](value T) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	must(encoder.Encode(value))
	return strings.TrimSpace(out.String())
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func compact(raw []byte) string {
	var out bytes.Buffer
	must(json.Compact(&out, raw))
	return out.String()
}

func modelField(rec string, field dag.Field) modelValue {
	if field.Path != "" {
		return modelPath([]byte(rec), field.Path)
	}
	if field.Column == 0 {
		return modelValue{text: rec}
	}
	if cells := strings.Split(rec, "\t"); field.Column <= len(cells) && cells[field.Column-1] != "" {
		return modelValue{text: cells[field.Column-1]}
	}
	return modelValue{null: true}
}

func modelPath(object []byte, path string) modelValue {
	var members map[string]json.RawMessage
	null := modelValue{null: true, json: "null"}
	if json.Unmarshal(object, &members) != nil {
		return null
	}
	raw, found := members[path]
	first, rest, dotted := strings.Cut(path, ".")
	switch {
	case !found && dotted:
		return modelPath(members[first], rest)
	case !found || string(raw) == "null":
		return null
	case raw[0] == '"':
		var text string
		must(json.Unmarshal(raw, &text))
		return modelValue{text: text, json: string(raw)}
	default:
		return modelValue{text: compact(raw), json: compact(raw), number: numberSyntax.Match(raw), nested: raw[0] == '[' || raw[0] == '{'}
	}
}

// modelGroups lists the records of each key, by first appearance. all is the whole input: if it has
// a number in a field, the field's numeric text counts as numbers.
func modelGroups(records []string, fields []dag.Field, all []string) (groups [][]string) {
	var hasNumber []bool
	for _, field := range fields {
		hasNumber = append(hasNumber, slices.ContainsFunc(all, func(rec string) bool { return modelField(rec, field).number }))
	}
	places := map[string]int{}
	for _, rec := range records {
		key := map[bool]string{true: rec}[len(fields) == 0]
		for i, field := range fields {
			key += modelField(rec, field).identity(hasNumber[i]) + ","
		}
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], rec)
	}
	return groups
}

func modelNumber(text string) (value *big.Rat, scale int) {
	value, ok := new(big.Rat).SetString(text)
	if !ok {
		panic(text)
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.Atoi(exponent)
	return value, max(len(fraction)-shift, 0)
}

func modelSort(records []string, order []dag.Order) []string {
	values := map[string][]modelValue{}
	for _, rec := range records {
		values[rec] = nil
		for _, o := range order {
			values[rec] = append(values[rec], modelField(rec, o.Field))
		}
	}
	return slices.SortedStableFunc(slices.Values(records), func(a, b string) int {
		for i, o := range order {
			switch x, y := values[a][i], values[b][i]; {
			case x.null && y.null:
			case x.null:
				return 1
			case y.null:
				return -1
			default:
				if c := x.compare(y, o.Numeric); c != 0 && o.Descending {
					return -c
				} else if c != 0 {
					return c
				}
			}
		}
		return 0
	})
}

func modelCompute(group []string, compute dag.Compute) modelValue {
	var values []modelValue
	for _, rec := range group {
		if v := modelField(rec, compute.Field); !v.null {
			values = append(values, v)
		}
	}
	number := func(text string) modelValue { return modelValue{text: text, json: text} }
	compare := func(a, b modelValue) int { return a.compare(b, compute.Numeric) }
	switch {
	case compute.Op == dag.OpCount:
		return number(strconv.Itoa(len(values)))
	case len(values) == 0:
		return modelValue{json: "null"}
	case compute.Op == dag.OpMin:
		values = []modelValue{slices.MinFunc(values, compare)}
	case compute.Op == dag.OpMax:
		values = []modelValue{slices.MaxFunc(values, compare)}
	}
	if !compute.Numeric {
		return values[0]
	}
	sum, scale := new(big.Rat), 0
	for _, v := range values {
		value, digits := modelNumber(v.text)
		sum, scale = sum.Add(sum, value), max(scale, digits)
	}
	if compute.Op == dag.OpMean {
		mean, _ := sum.Quo(sum, big.NewRat(int64(len(values)), 1)).Float64()
		return number(marshal(mean))
	}
	return number(sum.FloatString(scale))
}

func modelAggregate(records []string, step dag.Step, asJSON bool) (out []string) {
	groups := [][]string{records}
	if len(step.Key) > 0 {
		groups = modelGroups(records, step.Key, records)
	}
	for _, group := range groups {
		var cells, members []string
		add := func(name string, v modelValue) {
			cells, members = append(cells, v.text), append(members, marshal(name)+":"+v.json)
		}
		for _, field := range step.Key {
			add(field.Path, modelField(group[0], field))
		}
		for _, compute := range step.Compute {
			add(compute.As, modelCompute(group, compute))
		}
		if asJSON {
			out = append(out, "{"+strings.Join(members, ",")+"}")
		} else {
			out = append(out, strings.Join(cells, "\t"))
		}
	}
	return out
}

// modelMatch says whether two records' keys match. join.numeric must be set.
func modelMatch(l, r []modelValue, numeric bool) bool {
	for i := range l {
		meets := numeric || l[i].number || r[i].number
		if l[i].null || l[i].identity(meets) != r[i].identity(meets) {
			return false
		}
	}
	return true
}

func modelValues(rec string, fields []dag.Field) (values []modelValue) {
	for _, field := range fields {
		values = append(values, modelField(rec, field))
	}
	return values
}

func modelJoin(lefts, rights []string, step dag.Step) (out []string) {
	pair := func(l, r *string) string { return modelColumnPair(l, r, step, lefts, rights) }
	if step.Key[0].Path != "" {
		leftNames, rightNames := modelNames(lefts), modelNames(rights)
		pair = func(l, r *string) string { return modelObjectPair(l, r, step, leftNames, rightNames) }
	}
	rightKeys := make([][]modelValue, len(rights))
	for i, r := range rights {
		rightKeys[i] = modelValues(r, step.Join.RightKey)
	}
	kind, matched := step.Join.Type, make([]bool, len(rights))
	for _, l := range lefts {
		key := modelValues(l, step.Key)
		found := false
		for i, r := range rights {
			if !modelMatch(key, rightKeys[i], step.Join.Numeric != nil && *step.Join.Numeric) {
				continue
			}
			if found, matched[i] = true, true; kind != dag.JoinSemi && kind != dag.JoinAnti {
				out = append(out, pair(&l, &r))
			}
		}
		if found && kind == dag.JoinSemi || !found && kind == dag.JoinAnti {
			out = append(out, l)
		}
		if !found && (kind == dag.JoinLeft || kind == dag.JoinFull) {
			out = append(out, pair(&l, nil))
		}
	}
	for i, r := range rights {
		if !matched[i] && (kind == dag.JoinRight || kind == dag.JoinFull) {
			out = append(out, pair(nil, &r))
		}
	}
	return out
}

func modelCells(rec *string, side []string) []string {
	widest := 0
	for _, other := range side {
		widest = max(widest, strings.Count(other, "\t")+1)
	}
	cells := make([]string, widest)
	if rec != nil {
		copy(cells, strings.Split(*rec, "\t"))
	}
	return cells
}

func modelColumnPair(l, r *string, step dag.Step, lefts, rights []string) string {
	cells := modelCells(l, lefts)
	for i, field := range step.Key {
		if l == nil {
			cells = append(cells, make([]string, max(field.Column-len(cells), 0))...)
			cells[field.Column-1] = modelField(*r, step.Join.RightKey[i]).text
		}
	}
	for i, cell := range modelCells(r, rights) {
		if !slices.Contains(step.Join.RightKey, dag.Field{Column: i + 1}) {
			cells = append(cells, cell)
		}
	}
	return strings.Join(cells, "\t")
}

// modelNames lists the member names of all the records, as they first come.
func modelNames(records []string) (names []string) {
	for _, rec := range records {
		decoder := json.NewDecoder(strings.NewReader(rec))
		_, err := decoder.Token()
		for must(err); decoder.More(); {
			token, err := decoder.Token()
			must(err)
			must(decoder.Decode(new(json.RawMessage)))
			if !slices.Contains(names, fmt.Sprint(token)) {
				names = append(names, fmt.Sprint(token))
			}
		}
	}
	return names
}

func modelObjectPair(l, r *string, step dag.Step, leftNames, rightNames []string) string {
	member := func(rec *string, name string) string {
		members := map[string]json.RawMessage{name: []byte("null")}
		if rec != nil {
			must(json.Unmarshal([]byte(*rec), &members))
		}
		return compact(members[name])
	}
	shared := func(name string) bool {
		i := slices.Index(step.Key, dag.Field{Path: name})
		return i >= 0 && step.Join.RightKey[i].Path == name && slices.Contains(leftNames, name) && slices.Contains(rightNames, name)
	}
	var members []string
	for _, name := range leftNames {
		value := member(l, name)
		if l == nil && shared(name) {
			value = member(r, name)
		}
		members = append(members, marshal(name)+":"+value)
	}
	for _, name := range rightNames {
		shown := step.Join.RightPrefix + name
		if slices.Contains(leftNames, shown) {
			shown += "_right"
		}
		if !shared(name) {
			members = append(members, marshal(shown)+":"+member(r, name))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
