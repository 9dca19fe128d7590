package protocol

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/google/go-cmp/cmp"
)

var messages = []reflect.Type{
	reflect.TypeFor[Greeting](), reflect.TypeFor[Admission](), reflect.TypeFor[Inventory](),
	reflect.TypeFor[Welcome](), reflect.TypeFor[Orders](), reflect.TypeFor[Update](),
}

// messages-v1.cbor holds one message of each type as release 0.1.0 sent it, with every field set.
// A key that has changed is dropped on the way in, and is then missing on the way out.
func TestMessagesKeepTheKeysOfTheFirstRelease(t *testing.T) {
	golden, err := os.ReadFile("testdata/messages-v1.cbor")
	if err != nil {
		t.Fatal(err)
	}
	decoder := cbor.NewDecoder(bytes.NewReader(golden))
	for _, message := range messages {
		var sent cbor.RawMessage
		if err := decoder.Decode(&sent); err != nil {
			t.Fatal(err)
		}
		received := reflect.New(message).Interface()
		if err := decoding.Unmarshal(sent, received); err != nil {
			t.Fatalf("%s: %v", message, err)
		}
		again, err := cbor.Marshal(received)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(untyped(t, sent), untyped(t, again)); diff != "" {
			t.Errorf("%s (-0.1.0 +now):\n%s", message, diff)
		}
	}
}

func untyped(t *testing.T, data []byte) (value any) {
	t.Helper()
	if err := cbor.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	dropRetiredKeys(value)
	return value
}

// dropRetiredKeys removes the keys 3 and 4 from each dag.Totals, the one map with five numbers under
// numbered keys. Only shuffles of the first format had them, and no driver goes on with those.
func dropRetiredKeys(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			dropRetiredKeys(element)
		}
	case map[any]any:
		numbers := 0
		for key, member := range value {
			_, numbered := key.(uint64)
			if _, isNumber := member.(uint64); numbered && isNumber {
				numbers++
			}
			dropRetiredKeys(member)
		}
		if numbers == 5 && len(value) == 5 {
			delete(value, uint64(3))
			delete(value, uint64(4))
		}
	}
}

func TestEveryFieldOnTheWireHasItsOwnKey(t *testing.T) {
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		if typ.Kind() == reflect.Slice || typ.Kind() == reflect.Pointer {
			check(typ.Elem())
		}
		if typ.Kind() != reflect.Struct || typ.Field(0).Tag.Get("cbor") == ",toarray" {
			return
		}
		taken := map[string]bool{}
		for field := range typ.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
			if key == "" {
				t.Errorf("%s.%s has no CBOR key, so renaming it would break older executors", typ, field.Name)
			} else if taken[key] && key != "-" {
				t.Errorf("%s.%s has the key of another field, so both would be dropped", typ, field.Name)
			}
			taken[key] = true
			check(field.Type)
		}
	}
	for _, message := range messages {
		check(message)
	}
}
