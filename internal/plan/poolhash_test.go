package plan

import (
	"os"
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
)

func TestPoolsKeepTheHashesOfTheFirstRelease(t *testing.T) {
	text, err := os.ReadFile("testdata/pool-hashes-v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var samples []struct {
		About string        `json:"about"`
		Hash  string        `json:"hash"`
		Pool  v1alpha1.Pool `json:"pool"`
	}
	if err := yaml.UnmarshalStrict(text, &samples); err != nil || len(samples) == 0 {
		t.Fatalf("read %d samples: %v", len(samples), err)
	}
	for _, sample := range samples {
		if got := identity(&sample.Pool); got != sample.Hash {
			t.Errorf("%s: got %s, want %s", sample.About, got, sample.Hash)
		}
	}
}

func TestThePoolHashOutlivesChangesToAKubernetesType(t *testing.T) {
	// This is corev1.KeyToPath as a later library might define it: in another order, with other
	// rules for unset members, and with new members.
	type KeyToPath struct {
		Sealed *bool    `json:"sealed"`
		Mode   *int32   `json:"mode"`
		Path   string   `json:"path,omitempty"`
		Key    string   `json:"key"`
		Extra  struct{} `json:"extra"`
	}
	for want, value := range map[string]KeyToPath{
		`{"key":"k","path":""}`:                          {Key: "k"},
		`{"key":"k","path":"p","mode":0}`:                {Key: "k", Path: "p", Mode: new(int32(0))},
		`{"key":"k","path":"p","mode":1,"sealed":false}`: {Key: "k", Path: "p", Mode: new(int32(1)), Sealed: new(false)},
	} {
		if got := string(appendPinned(nil, reflect.ValueOf(value))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
