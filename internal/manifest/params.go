package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/rand"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/spelling"
)

// SetParams applies NAME=value pairs. Each must name a declared param, since a misspelt one would
// otherwise leave the default in force unnoticed.
func SetParams(spec *v1alpha1.DAGJobSpec, pairs []string) error {
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		_, declared := spec.Params[name]
		switch {
		case !found:
			return fmt.Errorf("-p %s: write NAME=value", pair)
		case !declared:
			return fmt.Errorf("-p %s: spec.params declares no such param%s", name, spelling.Hint(name, slices.Sorted(maps.Keys(spec.Params))))
		case !utf8.ValidString(value):
			return fmt.Errorf("-p %s: the value is not UTF-8, which a manifest cannot hold", name)
		}
		spec.Params[name] = value
	}
	return nil
}

// GenerateName makes a name from metadata.generateName as the API server does.
func GenerateName(prefix string) string {
	const suffixLength = 5
	return prefix[:min(len(prefix), v1alpha1.MaxNameLength-suffixLength)] + rand.String(suffixLength)
}
