package local_test

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// example matches a YAML block, which is a manifest or just its spec, and the output shown after it.
var example = regexp.MustCompile("(?s)```yaml\n(.*?)```\n(?:\n?```text\n(.*?)```)?")

func TestManifestsInTheDocs(t *testing.T) {
	for _, page := range []string{"manifest", "getting-started", "concepts", "coming-from-spark", "coming-from-argo", "coming-from-ray-data", "coming-from-nextflow"} {
		text, err := os.ReadFile(root + "/docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		var all strings.Builder
		for i, match := range example.FindAllStringSubmatch(string(text), -1) {
			manifest, output := match[1], match[2]
			if strings.Contains(manifest, "argoproj.io") {
				continue
			}
			all.WriteString(manifest)
			t.Run(fmt.Sprint(page, "-", i+1), func(t *testing.T) {
				s := newSandbox(t)
				if s.manifest(manifest); strings.HasPrefix(manifest, "apiVersion") {
					s.write("job.yaml", manifest)
				}
				s.equal(manifest, s.start("local", "job.yaml").finish(0).stdout.String(), output)
			})
		}
		for field := range reflect.TypeFor[v1alpha1.Step]().Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); page == "manifest" && !strings.Contains(all.String(), name+":") {
				t.Errorf("docs/manifest.md has no example of %s", name)
			}
		}
	}
}
