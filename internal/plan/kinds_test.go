package plan

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/dag"
)

// In the API's Step, the kinds are the fields from read on.
func TestEveryKindOfTheAPIIsDescribed(t *testing.T) {
	var inAPI, described []dag.Kind
	for name, index := range stepFields {
		if index >= stepFields[dag.KindRead] {
			inAPI = append(inAPI, name)
		}
	}
	for _, k := range kinds {
		if described = append(described, k.name); k.name.Traits().Class == 0 {
			t.Errorf("package dag has no traits for %s", k.name)
		}
	}
	if slices.Sort(inAPI); !reflect.DeepEqual(inAPI, slices.Sorted(slices.Values(described))) {
		t.Errorf("the API has the kinds %v, and the table has %v", inAPI, described)
	}
}

// A retry finds finished jobs and checkpoints by these fingerprints.
func TestFingerprintsAreThoseOfTheFirstRelease(t *testing.T) {
	var spec v1alpha1.DAGJobSpec
	manifest, err := os.ReadFile("testdata/every-kind.yaml")
	if err == nil {
		err = yaml.UnmarshalStrict(manifest, &spec)
	}
	if err != nil {
		t.Fatal(err)
	}
	p, err := Build(&spec)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, job := range p.Jobs {
		fmt.Fprintf(&got, "job %s %016x\n", p.Steps[job.Step].Name, job.Fingerprint)
	}
	for _, stage := range p.Stages {
		if stage.Checkpoint {
			fmt.Fprintf(&got, "checkpoint %s %016x\n", p.Steps[stage.Step].Name, stage.Fingerprint)
		}
	}
	want, err := os.ReadFile("testdata/every-kind-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("(-0.1.0 +now):\n%s", diff)
	}
}
