package plan_test

import (
	"fmt"
	"testing"

	"dagjob.dev/dagjob/internal/plan"
)

const stillNeeded = "over input that is still needed"

func TestSaveOverInput(t *testing.T) {
	for _, c := range []struct {
		read, save string
		refused    bool
	}{
		{"/data/*.txt", "/data/out", false},
		{"/data/in", "/data/input", false},
		{"/data/**/*.txt", "/data/out", false},
		{"/data", "/data/_out", false},
		{"/data/*", "/data/.out", false},
		{"s3://a/data", "s3://b/data", false},
		{"s3://data/out", "/data/out", false},
		{"/data/out", "/data/out/", true},
		{"/data", "/data/out", true},
		{"/data/out/part-*", "/data/x/../out", true},
		{"/data/o*", "/data/out", true},
		{"/data/{in,out}/*", "/data/out", true},
		{"/data/**", "/data/a/out", true},
		{"/data/**/*.csv", "/data/out", true},
		{"/data/_out/*", "/data/_out", true},
		{"./out", "/home/me/out", true},
		{"s3://a/data/", "s3://a/data/out", true},
	} {
		text := fmt.Sprintf("steps: [{name: in, read: {path: %q}}, {name: s, from: [in], save: {path: %q}}]", c.read, c.save)
		_, err := plan.BuildIn(spec(t, text), "/home/me")
		expect(t, text, err, map[bool]string{true: stillNeeded}[c.refused])
	}
}

func TestOrderMakesSavingOverInputSafe(t *testing.T) {
	const (
		fresh = "{name: new, items: [a]}, "
		count = ", {name: c, from: [in], count: {}}"
	)
	for steps, want := range map[string]string{
		fresh + "{name: s, from: [new], save: {path: /d}}, {name: in, read: {path: /d}}" + count:                        stillNeeded,
		fresh + "{name: s, from: [new], save: {path: /d}}, {name: in, after: [s], read: {path: /d}}" + count:            "",
		fresh + "{name: s, from: [new], after: [c], save: {path: /d}}, {name: in, read: {path: /d}}" + count:            "",
		fresh + "{name: s, from: [new], after: [in], save: {path: /d}}, {name: in, read: {path: /d}}" + count:           stillNeeded,
		"{name: in, read: {path: /d}}, {name: s, from: [in], after: [c], save: {path: /d}}" + count:                     stillNeeded,
		"{name: in, checkpoint: true, read: {path: /d}}, {name: s, from: [in], save: {path: /d}}":                       "",
		"{name: in, checkpoint: true, list: {path: /d}}, {name: s, from: [in], save: {path: /d}}":                       stillNeeded,
		fresh + "{name: s, from: [new], save: {path: /d}}, {name: t, from: [new], after: [s], save: {path: /d/inner/}}": `overlaps "/d", which step "s" saves`,
		fresh + "{name: s, from: [new], save: {path: /store}}":                                                          "holds spec.store.path",
	} {
		_, err := plan.Build(spec(t, "store: {path: /store/a}, steps: ["+steps+"]"))
		expect(t, steps, err, want)
	}
}

func TestVolumes(t *testing.T) {
	const (
		claim = "mounts: [{claimName: c, mountPath: /data}]"
		dies  = "would die with the pod"
	)
	volume := func(source string) string {
		return "template: {spec: {volumes: [{name: v, " + source + "}], containers: [{name: executor, volumeMounts: [{name: v, mountPath: /data/v}]}]}}"
	}
	for _, c := range []struct{ pool, path, want string }{
		{claim, "/data/out", ""},
		{"max: 1", "s3://b/out", ""},
		{"max: 1", "/data/out", dies},
		{claim, "/database", dies},
		{claim, "/data/../out", dies},
		{claim, "out", dies},
		{claim + ", template: {spec: {containers: [{name: executor, workingDir: /data}]}}", "out", ""},
		{"mounts: [{claimName: c, mountPath: /data, readOnly: true}]", "/data/out", "read-only"},
		{claim + ", " + volume("emptyDir: {}"), "/data/v/out", dies},
		{volume("nfs: {server: s, path: /}"), "/data/v/out", ""},
	} {
		for _, members := range []string{saving(fmt.Sprintf("path: %q", c.path)), oneStep + fmt.Sprintf(", store: {path: %q}", c.path)} {
			members += ", pools: [{name: p, " + c.pool + "}]"
			expect(t, members, plan.CheckVolumes(spec(t, members), build(t, members)), c.want)
		}
	}
}
