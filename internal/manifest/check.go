package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/spelling"
)

// The YAML tags of resolved scalars.
const (
	tagString = "!!str"
	tagBool   = "!!bool"
	tagNull   = "!!null"
)

// checker compares a YAML tree with a Go type, by the type's JSON names.
type checker struct {
	lines    map[string]int
	problems plan.Problems
}

func (c *checker) refuse(path, format string, args ...any) {
	c.problems = append(c.problems, plan.Problem{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (c *checker) check(path string, node *yaml.Node, t reflect.Type) {
	c.lines[path] = cmp.Or(c.lines[path], node.Line)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if truth, isBool := oldBool(cmp.Or(node.Alias, node)); isBool && t.Kind() == reflect.Bool {
		*node = yaml.Node{Kind: yaml.ScalarNode, Tag: tagBool, Value: strconv.FormatBool(truth)}
	}
	node = resolve(node)
	custom := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	switch kind := t.Kind(); {
	case node.Tag == tagNull:
		c.refuse(path, `has no value; write "" for an empty string`)
	case custom || t == reflect.TypeFor[[]byte]():
		c.checkValue(path, node, t)
	case kind == reflect.Struct && node.Kind == yaml.MappingNode:
		c.checkFields(path, node, t)
	case kind == reflect.Map && node.Kind == yaml.MappingNode:
		c.eachMember(path, node, func(path, _ string, value *yaml.Node) { c.check(path, value, t.Elem()) })
	case kind == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			c.check(fmt.Sprintf("%s[%d]", path, i), item, t.Elem())
		}
	case kind == reflect.String && node.Kind == yaml.ScalarNode:
		if node.Tag != tagString {
			c.refuse(path, "must be a string, but YAML reads %s as %s; quote it: %q", node.Value, describe(node), node.Value)
		}
	default:
		c.checkValue(path, node, t)
	}
}

func (c *checker) checkValue(path string, node *yaml.Node, t reflect.Type) {
	text, err := toJSON(node)
	if err == nil {
		err = json.Unmarshal(text, reflect.New(t).Interface())
	}
	switch want := expected(t); {
	case err == nil:
	case want == "":
		c.refuse(path, "%v", err)
	case node.Tag == tagBool && t == reflect.TypeFor[v1alpha1.IntOrString]():
		c.refuse(path, "must be %s, but YAML reads %s as a boolean; quote it: %q", want, node.Value, node.Value)
	case node.Kind == yaml.ScalarNode:
		c.refuse(path, "must be %s, but %.63q is %s", want, node.Value, describe(node))
	default:
		c.refuse(path, "must be %s, but is %s", want, describe(node))
	}
}

func (c *checker) checkFields(path string, node *yaml.Node, t reflect.Type) {
	fields := jsonFields(t)
	c.eachMember(path, node, func(path, name string, value *yaml.Node) {
		if field, known := fields[name]; !known {
			c.refuse(path, "unknown field%s", hintAtField(name, t))
		} else if resolve(value).Tag != tagNull {
			c.check(path, value, field)
		}
	})
}

// eachMember visits a mapping's members, with those that << merges in.
func (c *checker) eachMember(path string, mapping *yaml.Node, visit func(path, name string, value *yaml.Node)) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(pair[0]), pair[1]
		member := strings.TrimPrefix(path+"."+key.Value, ".")
		c.lines[member] = key.Line
		switch merged := resolve(value); {
		case key.Tag == tagString:
			visit(member, key.Value, value)
		case key.Tag != "!!merge":
			// kubectl would turn a param called N into one called "false".
			c.refuse(member, "YAML reads the name %s as %s; quote it: %q", key.Value, describe(key), key.Value)
		case merged.Kind == yaml.SequenceNode:
			for _, item := range merged.Content {
				c.eachMember(path, resolve(item), visit)
			}
		default:
			c.eachMember(path, merged, visit)
		}
	}
}

// resolve follows an alias, and gives plain scalars the types that kubectl does: it keeps dates as
// strings and, by YAML 1.1, reads yes, no, y, n, on and off as booleans.
func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Tag == "!!timestamp" {
		node.Tag = tagString
	}
	if _, isBool := oldBool(node); isBool {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagBool, Value: node.Value, Line: node.Line}
	}
	return node
}

func oldBool(node *yaml.Node) (truth, isBool bool) {
	isBool = node.Tag == tagString && node.Style == 0 && node.Decode(&truth) == nil
	return truth, isBool
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	kinds := map[string]string{tagString: "a string", tagBool: "a boolean", tagNull: "null", "!!int": "a number", "!!float": "a number"}
	return cmp.Or(kinds[node.Tag], node.Tag)
}

// expected describes a type's values, or gives "" for a type whose own error says it better.
func expected(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[v1alpha1.IntOrString]():
		return "a whole number or a string"
	case t == reflect.TypeFor[v1alpha1.Amount]():
		return "a quantity, as in 500m or 4Gi"
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return ""
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list, as in [a, b]"
	case reflect.Map, reflect.Struct:
		return "a mapping, as in {name: value}"
	default:
		return fmt.Sprintf("a whole number of up to %d bits", t.Bits())
	}
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(fields, jsonFields(field.Type))
		case name != "" && name != "-":
			fields[name] = field.Type
		}
	}
	return fields
}

// hintAtField names the likely field, or else all that there are.
func hintAtField(typed string, t reflect.Type) string {
	known := slices.Sorted(maps.Keys(jsonFields(t)))
	stepFields := jsonFields(reflect.TypeFor[v1alpha1.Step]())
	for _, kind := range stepFields {
		if kind == reflect.PointerTo(t) && stepFields[typed] != nil {
			return "; it belongs to the step, so indent it like name"
		}
	}
	if len(known) == 0 {
		return "; this takes none"
	}
	return cmp.Or(spelling.Hint(typed, known), "; the fields here are "+strings.Join(known, ", "))
}
