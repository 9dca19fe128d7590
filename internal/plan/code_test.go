package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/plan"
)

func specOf(t *testing.T, text string) *v1alpha1.DAGJobSpec {
	t.Helper()
	spec := &v1alpha1.DAGJobSpec{}
	if err := yaml.UnmarshalStrict([]byte("{"+text+"}"), spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestAChangeReachesOnlyTheStepsThatUseIt(t *testing.T) {
	const spec = `params: {A: a1, B: b1}, code: {lib/x: x1, libretto: y1}, steps: [
		{name: all, run: {script: s}}, {name: none, run: {script: s, uses: {params: [], code: []}}},
		{name: a, run: {script: s, uses: {params: [A], code: [lib/]}}}, {name: b, run: {script: s, uses: {params: [B]}}}]`
	before, err := plan.Build(specOf(t, spec))
	if err != nil {
		t.Fatal(err)
	}
	for edited, want := range map[string]string{"a1": "all a", "b1": "all b", "x1": "all a b", "y1": "all b", "lib/x": "all a b"} {
		after, err := plan.Build(specOf(t, strings.Replace(spec, edited, edited+"2", 1)))
		if err != nil {
			t.Fatal(err)
		}
		var changed []string
		for i, job := range after.Jobs {
			if job.Fingerprint != before.Jobs[i].Fingerprint {
				changed = append(changed, after.Steps[job.Step].Name)
			}
		}
		if got := strings.Join(changed, " "); got != want {
			t.Errorf("editing %s changes %q, want %q", edited, got, want)
		}
	}
}

func TestRefusalsOfCodeUsesAndPoolParams(t *testing.T) {
	const step = ", steps: [{name: a, run: {script: s}}]"
	uses := func(script, uses string) string {
		return fmt.Sprintf("params: {A: a}, code: {f: x}, steps: [{name: a, run: {script: %q, uses: {%s}}}]", script, uses)
	}
	for spec, want := range map[string]string{
		"code: {../a: x}" + step:      "relative path",
		"code: {/a: x}" + step:        "relative path",
		"code: {a: x, a/b: x}" + step: "cannot be a folder",
		"code: {a: " + strings.Repeat("x", v1alpha1.MaxCodeBytes) + "}" + step: "the limit is 524288",
		uses("s", "params: [B]"):                `no param "B"`,
		uses("s", "code: [g]"):                  `no file or folder "g"`,
		uses(`rm -r "out/$A"`, "params: []"):    "leaves that param out",
		uses(`"$DAGJOB_CODE/f"`, "code: []"):    "gets no code",
		uses(`A=1; echo $A`, "params: []"):      "",
		uses(`read A; echo $A`, "params: []"):   "",
		uses(`echo ${A:-1} '$A'`, "params: []"): "",
		"params: {M: 4 GB}, pools: [{name: p, resources: {limits: {memory: $(M)}}}]" + step: `limits.memory: "4 GB" is not a quantity`,
		"pools: [{name: p, resources: {limits: {cpu: '1e-999999999'}}}]" + step:             "is not a quantity",
		"params: {M: '2'}, pools: [{name: p, min: 3, max: $(M)}]" + step:                    "may not exceed max, which is 2",
	} {
		if _, err := plan.Build(specOf(t, spec)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s: got %v, want %q", spec, err, want)
		}
	}
}

func TestPoolsTakeTheirSizeFromParams(t *testing.T) {
	pools, err := plan.Pools(specOf(t, `params: {M: "3", G: "4"}, pools: [{name: p, max: $(M), resources: {requests: {cpu: $(M)}, limits: {cpu: 3.5, memory: $(G)Gi}}}]`))
	if err != nil {
		t.Fatal(err)
	}
	limits := pools[0].Resources.Requirements().Limits
	if got := fmt.Sprint(pools[0].Max, *pools[0].Slots, limits.Cpu().MilliValue(), limits.Memory().Value()); got != "3 3 3500 4294967296" {
		t.Errorf("max, slots and limits are %s", got)
	}
}
