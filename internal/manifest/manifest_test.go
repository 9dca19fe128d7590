package manifest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/manifest"
	"dagjob.dev/dagjob/internal/plan"
)

const clean = `apiVersion: dagjob.dev/v1alpha1
kind: DAGJob
metadata:
  name: sample
spec:
  params:
    DAY: 2026-03-01
    FACE: "é😀"
  pools:
  - name: default
    resources: {limits: {cpu: 1.5, memory: 1Gi}}
  steps:
  - &first
    name: a
    speculate: no
    run:
      script: |
        echo one
        echo two
  - <<: *first
    name: b
    from: [a]
    retries: 1
`

func read(text string) (*manifest.File, error) {
	return manifest.Read("job.yaml", strings.NewReader(text))
}

func TestReadsWhatKubectlWouldHoweverItIsSaved(t *testing.T) {
	asJSON, err := yaml.YAMLToJSON([]byte(clean))
	if err != nil {
		t.Fatal(err)
	}
	want := &v1alpha1.DAGJob{}
	if err := yaml.Unmarshal(asJSON, want); err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":           clean,
		"byte-order mark": "\uFEFF" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty documents": "# a title\n---\n---\n" + clean + "---\n# the end\n",
		"another object":  "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n---\n" + clean,
		"a status":        clean + "status: {phase: Failed, driver: {ledger: AAAA}}\n",
		"JSON":            string(asJSON),
		"JSON with tabs":  strings.ReplaceAll(string(asJSON), `,"`, ",\n\t\""),
		"escaped JSON":    strings.ReplaceAll(string(asJSON), "😀", `\ud83d\ude00`),
	} {
		file, err := read(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, file.Documents[0].Job); diff != "" {
			t.Errorf("%s: %s", name, diff)
		} else if others := map[string][]string{"another object": {"ConfigMap/c"}}[name]; !slices.Equal(file.Others, others) {
			t.Errorf("%s: other objects are %q", name, file.Others)
		}
	}
}

func TestErrorsNameLineFieldAndFix(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"retries:", "retrys:", `job.yaml:23: spec.steps[1].retrys: unknown field; did you mean "retries"?`},
		{"retries:", "timeout_seconds:", `did you mean "timeoutSeconds"?`},
		{"kind:", "Kind:", `job.yaml:2: Kind: unknown field; did you mean "kind"?`},
		{"limits:", "zzz:", "the fields here are claims, limits, requests"},
		{"      script:", "      from: [a]\n      script:", "spec.steps[0].run.from: unknown field; it belongs to the step"},
		{"2026-03-01", "010", `job.yaml:7: spec.params.DAY: must be a string, but YAML reads 010 as a number; quote it: "010"`},
		{"2026-03-01", "off", `reads off as a boolean; quote it: "off"`},
		{"2026-03-01", "", "spec.params.DAY: has no value"},
		{"DAY:", "N:", `YAML reads the name N as a boolean; quote it: "N"`},
		{"retries: 1", "distinct: {key: [y]}", `quote it: "y"`},
		{"retries: 1", `retries: "1"`, `must be a whole number of up to 32 bits, but "1" is a string`},
		{"retries: 1", "partitions: 1.5", "must be a whole number or a string"},
		{"from: [a]", "from: a", "spec.steps[1].from: must be a list"},
		{"1Gi", "1GB", "spec.pools[0].resources.limits.memory: \"1GB\" is not a quantity"},
		{"retries: 1", "retries: 1\n    retries: 2", `line 24: mapping key "retries" already defined`},
		{"  name: sample", "\tname: sample", "indented with spaces"},
		{"name: sample", "name: " + strings.Repeat("a", 64), "metadata.name: has 64 bytes; the limit is 63"},
		{"name: sample", "labels: {}", "job.yaml:3: metadata.name: is required"},
		{"name: sample", "name: a: b", "needs quotes"},
		{"v1alpha1", "v1", "it must be dagjob.dev/v1alpha1"},
		{"DAGJob", "DagJob", "it must be DAGJob"},
		{"from: [a]", "from: [c]", `job.yaml:22: spec.steps[1].from[0] (step "b"): unknown step "c"`},
		{clean, "# nothing\n", "holds no DAGJob"},
		{clean, strings.Repeat("a: b\n", 5001), "at most 5000 members"},
		{clean, "- a\n", "must be a mapping"},
		{clean, strings.Repeat("#", 4<<20), "at most 3 MiB"},
	} {
		file, err := read(strings.Replace(clean, c.old, c.typed, 1))
		if err == nil {
			_, err = plan.Build(&file.Documents[0].Job.Spec)
			err = file.Documents[0].Explain(err)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q:\n got %v\nwant %s", c.typed, err, c.want)
		}
	}
}

func TestSetParams(t *testing.T) {
	spec := &v1alpha1.DAGJobSpec{Params: map[string]string{"OUT": "a"}}
	if err := manifest.SetParams(spec, []string{"OUT=b", "OUT=c=d, e"}); err != nil || spec.Params["OUT"] != "c=d, e" {
		t.Errorf("got %q, %v", spec.Params, err)
	}
	for pair, want := range map[string]string{"out=b": `did you mean "OUT"?`, "OUT": "write NAME=value", "OUT=\xff": "not UTF-8"} {
		if err := manifest.SetParams(spec, []string{pair}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", pair, err, want)
		}
	}
}

func FuzzReadAndPlan(f *testing.F) {
	f.Add(clean)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := read(text)
		if err != nil {
			return
		}
		if built, err := plan.Build(&file.Documents[0].Job.Spec); err == nil && len(built.Jobs) == 0 {
			t.Error("a valid plan has no job")
		}
	})
}
