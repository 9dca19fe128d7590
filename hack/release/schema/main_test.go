package main

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestConvertClosesObjectsAndPinsTheKind(t *testing.T) {
	const crd = `
spec:
  group: example.test
  names: {kind: Thing}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          metadata: {type: object}
          steps: {items: {properties: {name: {type: string}}}}
          open: {x-kubernetes-preserve-unknown-fields: true, properties: {}}
`
	const expected = `
$schema: "http://json-schema.org/draft-07/schema#"
additionalProperties: false
properties:
  apiVersion: {const: example.test/v1}
  kind: {const: Thing}
  metadata: {type: object}
  steps: {items: {additionalProperties: false, properties: {name: {type: string}}}}
  open: {x-kubernetes-preserve-unknown-fields: true, properties: {}}
`
	var out bytes.Buffer
	if err := convert(strings.NewReader(crd), &out); err != nil {
		t.Fatal(err)
	}
	var got, want node
	if err := yaml.Unmarshal(out.Bytes(), &got); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(expected), &want); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %s", &out)
	}
}
