// Command trimcrd makes the changes to the generated CRD that markers cannot express. It filters stdin to stdout.
package main

import (
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

// Kubernetes's pattern for a quantity admits exponents that it cannot parse, or only very slowly.
const (
	anyExponent   = `[eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))`
	smallExponent = `[eE](\+|-)?[0-9]{1,2}`
)

// wrapped matches a comment's line break within a paragraph. `kubectl explain` wraps at its own width.
var wrapped = regexp.MustCompile(`(\S)\n([^\s*+-])`)

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("trimcrd: ", err)
	}
}

func run() error {
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(text, &crd); err != nil {
		return err
	}
	trim(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, "")
	text, err = yaml.Marshal(map[string]any{"apiVersion": crd.APIVersion, "kind": crd.Kind, "metadata": crd.ObjectMeta, "spec": crd.Spec})
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(text)
	return err
}

func trim(s *schema, path string) {
	const template, jobTemplate = ".spec.pools.template.", ".spec.jobTemplate"
	inJob, embedded := strings.CutPrefix(path, jobTemplate)
	// With these descriptions the CRD would outgrow the annotation of a client-side apply. Those of an embedded
	// spec would only repeat the DAGJob's, in Helm's release Secret too.
	if strings.HasPrefix(inJob, template) || embedded && strings.HasPrefix(inJob, ".spec.") {
		s.Description = ""
	}
	// Only a DAGJob's own spec is immutable. A template of one can be edited.
	if embedded {
		s.XValidations = slices.DeleteFunc(s.XValidations, func(v apiextensionsv1.ValidationRule) bool { return strings.Contains(v.Rule, "oldSelf") })
	}
	s.Description = wrapped.ReplaceAllString(s.Description, "$1 $2")
	if inJob == template+"spec" {
		s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return name == "containers" })
	}
	s.Pattern = strings.Replace(s.Pattern, anyExponent, smallExponent, 1)
	for name, child := range s.Properties {
		trim(&child, path+"."+name)
		s.Properties[name] = child
	}
	if s.Items != nil {
		trim(s.Items.Schema, path)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		trim(s.AdditionalProperties.Schema, path)
	}
}
