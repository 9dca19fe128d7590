package v1alpha1_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// admission is the API server's own machinery, over the generated CRD.
type admission struct {
	crd       apiextensionsv1.CustomResourceDefinition
	structure *structuralschema.Structural
	schema    validation.SchemaValidator
	rules     *cel.Validator
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

var servers = sync.OnceValue(func() map[any]*admission {
	return map[any]*admission{v1alpha1.Kind: load(v1alpha1.Resource), v1alpha1.CronKind: load(v1alpha1.CronResource)}
})

func load(resource string) *admission {
	text, err := os.ReadFile("../../config/crd/bases/dagjob.dev_" + resource + ".yaml")
	must(err)
	a := &admission{}
	must(yaml.UnmarshalStrict(text, &a.crd))
	var props apiextensions.JSONSchemaProps
	must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(a.crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	a.structure, err = structuralschema.NewStructural(&props)
	must(err)
	a.schema, _, err = validation.NewSchemaValidator(&props)
	must(err)
	a.rules = cel.NewValidator(a.structure, true, celconfig.PerCallLimit)
	return a
}

func object(name, spec string) (o map[string]any) {
	must(kyaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: dagjob.dev/v1alpha1, kind: DAGJob, metadata: {name: %s}, spec: {%s}}", name, spec), &o))
	return o
}

// check fails the test unless the object is refused with the given words or, if there are none, accepted.
func check(t *testing.T, what string, o map[string]any, old any, want string) {
	t.Helper()
	a := servers()[o["kind"]]
	var flaws []string
	for _, path := range pruning.PruneWithOptions(o, a.structure, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		flaws = append(flaws, "unknown field "+path)
	}
	errs := validation.ValidateCustomResource(nil, o, a.schema)
	if len(errs) == 0 {
		errs, _ = a.rules.Validate(t.Context(), nil, a.structure, o, old, celconfig.RuntimeCELCostBudget)
	}
	for _, err := range errs {
		flaws = append(flaws, err.Error())
	}
	if got := strings.Join(flaws, "; "); (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%.200s\n got %.300q\nwant %q", what, got, want)
	}
}

func TestCreation(t *testing.T) {
	const steps = "steps: [{name: a, run: {script: x}}], "
	repeat := func(item string, n int) string { return strings.Repeat(item+",", n) }
	for spec, want := range map[string]string{
		"steps: [{name: a, count: {}}, {name: b, take: {}}, {name: c, items: []}, {name: d, sort: {}}]": "",
		"steps: [{name: a, partitions: '$(P)', range: {start: -9000000000, end: '$(N)'}}]":              "",
		"steps: [{name: a, aggregate: {key: [1, a.b], compute: [{op: Sum, field: 2, as: total}]}}]":     "",
		"steps: [" + repeat("{name: a, run: {script: x}}", 1000) + "]":                                  "",
		steps + "pools: [{name: p, template: {metadata: {labels: {a: b}}, spec: {nodeName: node}}}]":    "",
		steps + "pools: [{name: p, resources: {limits: {cpu: 1, memory: '1e9'}}}]":                      "",

		steps + "pools: [{name: p, min: 11, max: $(M), resources: {limits: {memory: $(M)Gi}}}]": "",
		steps + "pools: [{name: p, min: 3, max: 2}]":                                            "min may not exceed max",
		steps + "pools: [{name: p, max: 10001}]":                                                "max must be from",

		"steps: []": "at least 1",
		"steps: [" + repeat("{name: a, count: {}}", 1001) + "]":                               "at most 1000",
		"steps: [{name: a, distinct: {key: [" + repeat("1", v1alpha1.MaxKeyFields+1) + "]}}]": "at most 16",
		"steps: [{name: a}]":                                                     "exactly one of read",
		"steps: [{name: a, count: {}, take: {}}]":                                "exactly one of read",
		"steps: [{name: A_b, count: {}}]":                                        "should match",
		"steps: [{name: a, run: {}}]":                                            "exactly one of script and command",
		"steps: [{name: a, run: {script: x, batch: 2}}]":                         "needs persistent",
		"steps: [{name: a, range: {end: 1.5}}]":                                  "range.end",
		"steps: [{name: a, join: {key: [1], type: inner}}]":                      "Unsupported value",
		"steps: [{name: a, retries: 3000000000, count: {}}]":                     "int32",
		"steps: [{name: a, form: [b], count: {}}]":                               "unknown field spec.steps[0].form",
		steps + "finally: [{name: f, count: {}}]":                                "only run steps",
		steps + "pools: [{name: p, min: 11}]":                                    "min may not exceed max",
		steps + "pools: [{name: p, tasksPerPod: 2}]":                             "Unsupported value",
		steps + "pools: [{name: p, template: {spec: {nodeSelecter: {a: b}}}}]":   "unknown field spec.pools[0].template.spec.nodeSelecter",
		steps + "pools: [{name: p, resources: {limits: {cpu: '1e1.5'}}}]":        "should match",
		steps + "pools: [{name: p, resources: {limits: {cpu: '1e-999999999'}}}]": "should match",
	} {
		check(t, spec, object("job", spec), nil, want)
		check(t, "a template with "+spec, cronObject(spec), nil, strings.Replace(want, "field spec.", "field spec.jobTemplate.spec.", 1))
	}
	long := strings.Repeat("a", v1alpha1.MaxNameLength)
	check(t, "the longest name", object(long, steps), nil, "")
	check(t, "a longer name", object(long+"a", steps), nil, "at most 63")
}

func TestOnlyWhatLeavesResultsAloneMayChange(t *testing.T) {
	const spec = `params: {A: a}, steps: [{name: a, range: {end: 3}}], cancel: true, pools: [
		{name: p, image: i, mounts: [{claimName: c, mountPath: /c}], template: {spec: {nodeName: node}}}, {name: q}]`
	for _, c := range [][3]string{
		{"cancel: true", "cancel: true, suspend: true, activeDeadlineSeconds: 5, ttlSecondsAfterFinished: 0", ""},
		{"image: i", "image: i, min: 1, max: 2, slots: 3, resources: {limits: {memory: 1Gi}}", ""},
		{"nodeName: node", "tolerations: [{key: k}], schedulingGates: [{name: g}]", ""},
		{"{name: q}", "{name: q, template: {metadata: {labels: {a: b}}}}", ""},
		{"end: 3", "end: 4", "steps cannot be changed"},
		{"cancel: true", "cancel: true, code: {a: b}", "code cannot"},
		{"A: a", "A: b", "params cannot"},
		{"params: {A: a}, ", "", "params cannot"},
		{"cancel: true", "cancel: false", "cannot be taken back"},
		{"cancel: true", "cancel: true, store: {path: /s}", "store cannot"},
		{"cancel: true", "cancel: true, resumeFrom: old", "resumeFrom cannot"},
		{"cancel: true", "cancel: true, finally: [{name: f, run: {script: x}}]", "finally cannot"},
		{"{name: q}", "{name: r}", "pools cannot be added"},
		{"image: i", "image: j", "image cannot"},
		{"{name: q}", "{name: q, env: [{name: A}]}", "env cannot"},
		{"{name: q}", "{name: q, tasksPerPod: 1}", "tasksPerPod cannot"},
		{"claimName: c", "claimName: d", "mounts cannot"},
		{"nodeName: node", "volumes: [{name: v}]", "volumes cannot"},
		{"{name: q}", "{name: q, template: {spec: {containers: [{name: executor, image: j}]}}}", "containers cannot"},
	} {
		check(t, c[1], object("job", strings.Replace(spec, c[0], c[1], 1)), object("job", spec), c[2])
		check(t, "a template with "+c[1], cronObject(strings.Replace(spec, c[0], c[1], 1)), cronObject(spec), "")
	}
}

func cronObject(template string) map[string]any {
	o := object("cron", "schedule: '@daily', jobTemplate: {spec: {"+template+"}}")
	o["kind"] = v1alpha1.CronKind
	return o
}

// The API server refuses a CRD whose rules might cost too much.
func TestTheAPIServerAcceptsTheCRDs(t *testing.T) {
	for kind, server := range servers() {
		defaulted, crd := server.crd.DeepCopy(), &apiextensions.CustomResourceDefinition{}
		apiextensionsv1.SetDefaults_CustomResourceDefinition(defaulted)
		must(apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(defaulted, crd, nil))
		if errs := crdvalidation.ValidateCustomResourceDefinition(t.Context(), crd); len(errs) > 0 {
			t.Errorf("%s: %v", kind, errs)
		}
	}
}

func TestCRDFitsAClientSideApply(t *testing.T) {
	for kind, server := range servers() {
		text, err := json.Marshal(server.crd)
		if err != nil || len(text) > apivalidation.TotalAnnotationSizeLimitB {
			t.Errorf("%s: %d bytes, %v", kind, len(text), err)
		}
	}
}

func TestStepsSurviveJSON(t *testing.T) {
	for _, text := range []string{
		`{"name":"a","partitions":"$(P)","range":{"start":-9223372036854775808,"end":9223372036854775807}}`,
		`{"name":"a","distinct":{"key":[1,"1"]}}`, `{"name":"a","items":[]}`, `{"name":"a","count":{}}`,
	} {
		var step v1alpha1.Step
		must(json.Unmarshal([]byte(text), &step))
		if again, err := json.Marshal(step.DeepCopy()); err != nil || string(again) != text {
			t.Errorf("%s became %s, %v", text, again, err)
		}
	}
}
