// Command schema turns the CRD on stdin into a JSON Schema for editors.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"sigs.k8s.io/yaml"
)

// node is one schema: a JSON object whose keywords pass through untouched.
type node = map[string]any

func main() {
	if err := convert(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "schema:", err)
		os.Exit(1)
	}
}

func convert(in io.Reader, out io.Writer) error {
	text, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	var crd struct {
		Spec struct {
			Group    string
			Names    struct{ Kind string }
			Versions []struct {
				Name   string
				Schema struct{ OpenAPIV3Schema node }
			}
		}
	}
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	if len(crd.Spec.Versions) != 1 {
		return errors.New("the input is not a CRD with one version")
	}
	version := crd.Spec.Versions[0]
	root := version.Schema.OpenAPIV3Schema
	properties, ok := root["properties"].(node)
	if !ok {
		return errors.New("the CRD has no schema")
	}
	refuseUnknownFields(root)
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	properties["apiVersion"] = node{"const": crd.Spec.Group + "/" + version.Name}
	properties["kind"] = node{"const": crd.Spec.Names.Kind}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(root)
}

// refuseUnknownFields spells out what Kubernetes implies, so that an editor marks a misspelt field.
func refuseUnknownFields(schema node) {
	for _, keyword := range []string{"items", "additionalProperties"} {
		if child, ok := schema[keyword].(node); ok {
			refuseUnknownFields(child)
		}
	}
	properties, ok := schema["properties"].(node)
	if !ok {
		return
	}
	for _, property := range properties {
		if child, ok := property.(node); ok {
			refuseUnknownFields(child)
		}
	}
	if schema["x-kubernetes-preserve-unknown-fields"] != true {
		schema["additionalProperties"] = false
	}
}
