package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/test/sandbox"
)

const (
	// latencyRuns is the least number of runs for the rows that take a second or two, and vary more.
	latencyRuns = 3
	// runTimeout ends a run that hangs.
	runTimeout = 10 * time.Minute

	diamond = `
  - {name: a, run: {command: ["true"]}}
  - {name: b, after: [a], run: {command: ["true"]}}
  - {name: c, after: [a], run: {command: ["true"]}}
  - {name: d, after: [b, c], run: {command: ["true"]}}`
	fanOut = `
  - {name: task, partitions: 200, run: {command: ["true"]}}`

	barePod = `
apiVersion: v1
kind: Pod
metadata: {generateName: bare-}
spec:
  restartPolicy: Never
  securityContext: {runAsUser: 65532, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
  - {name: main, image: %q, command: ["true"], securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}`

	// twoNodes divides this machine's cores between two executors on different nodes.
	twoNodes = `
  pools:
  - name: default
    image: %q
    slots: %d
    min: 2
    max: 2
    resources: {%s}
    mounts: [{claimName: data, mountPath: /data}]
    template:
      metadata: {labels: {spread: "yes"}}
      spec:
        securityContext: {runAsUser: 65532, runAsNonRoot: true}
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {spread: "yes"}}}`

	// packHostTools loads an image of this machine's sh and tr. Those of busybox are slower, which
	// would count against the cluster.
	packHostTools = `root=$(mktemp -d) && trap 'rm -rf "$root"' EXIT && chmod 755 "$root"
cp -L --parents /bin/sh /usr/bin/tr $(ldd /bin/sh /usr/bin/tr | grep -o '/lib[^ ]*' | sort -u) "$root"
"$0" image "$1" "$root"`
)

func twoExecutors(image, resources string) string {
	return fmt.Sprintf(twoNodes, image, max(1, runtime.NumCPU()/2), resources)
}

type cluster struct {
	*sandbox.Sandbox
	// pod is the time of one bare pod.
	pod float64
}

// connect makes the sandbox and times the bare pod, once in a run.
func (b *bench) connect(ctx context.Context) (*cluster, error) {
	if b.cluster == nil {
		connection, err := sandbox.Connect()
		if err != nil {
			return nil, err
		}
		box, err := connection.NewSandbox(ctx, "bench", corev1.ReadWriteMany)
		if err != nil {
			return nil, err
		}
		b.cluster = &cluster{Sandbox: box}
	}
	c := b.cluster
	var err error
	if c.pod == 0 {
		c.pod, err = best(max(b.runs, latencyRuns), func() (float64, error) { return c.time(ctx, fmt.Sprintf(barePod, c.Busybox)) })
	}
	return c, err
}

// time measures from the request that creates a pod or a DAGJob to the news that it has succeeded.
// It returns when the pods are gone, so that their end does not weigh on the next run.
func (c *cluster) time(ctx context.Context, manifest string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	start := time.Now()
	object, err := c.Submit(ctx, manifest)
	if err != nil {
		return 0, err
	}
	outcome := c.awaitSuccess(ctx, object)
	seconds := time.Since(start).Seconds()
	if err := errors.Join(outcome, c.Delete(ctx, object)); err != nil {
		return 0, err
	}
	return seconds, wait.PollUntilContextCancel(ctx, sandbox.PollInterval, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.List(ctx, &pods, client.InNamespace(c.Namespace))
		return len(pods.Items) == 0, err
	})
}

func (c *cluster) awaitSuccess(ctx context.Context, object *unstructured.Unstructured) error {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(object.GroupVersionKind())
	changes, err := c.Watch(ctx, list, client.InNamespace(c.Namespace), client.MatchingFields{"metadata.name": object.GetName()})
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		current, ok := change.Object.(*unstructured.Unstructured)
		if !ok {
			return fmt.Errorf("watch: %v", change.Object)
		}
		switch phase, _, _ := unstructured.NestedString(current.Object, "status", "phase"); phase {
		case "Succeeded":
			return nil
		case "Failed":
			message, _, _ := unstructured.NestedString(current.Object, "status", "message")
			return fmt.Errorf("%s failed: %s", object.GetName(), message)
		}
	}
	return errors.Join(fmt.Errorf("%s did not finish", object.GetName()), ctx.Err())
}

func againstPod(steps string, bound float64) func(context.Context, *bench, string) error {
	return func(ctx context.Context, b *bench, name string) error {
		c, err := b.connect(ctx)
		if err != nil {
			return err
		}
		spec := fmt.Sprintf(`
  pools:
  - {name: default, image: %q, slots: 2, max: 1, template: {spec: {securityContext: {runAsUser: 65532, runAsNonRoot: true}}}}
  steps:%s`, c.Busybox, steps)
		ours, err := best(max(b.runs, latencyRuns), func() (float64, error) { return c.time(ctx, manifest(spec)) })
		if err == nil {
			b.table.add(row{name: name, ours: ours, peer: "bare pod", theirs: c.pod, bound: bound})
		}
		return err
	}
}

func (j dataJob) againstLocal(ctx context.Context, b *bench, name string) error {
	local, err := j.locally(ctx, b)
	if err != nil {
		return err
	}
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	r, err := j.prepare(ctx, b, 1)
	if err != nil {
		return err
	}
	if err := errors.Join(c.share(&r.In), c.share(&r.Right), b.ensureImage(ctx)); err != nil {
		return err
	}
	r.Out = "/data/out"
	spec := twoExecutors(b.image, "") + j.query.spec(r)
	ours, answer, err := j.produce(b, filepath.Join(c.Dir, "out"), func() (float64, error) { return c.time(ctx, manifest(spec)) })
	if err != nil {
		return err
	}
	if err := agree(answer, local.answer, "the local run"); err != nil {
		return err
	}
	b.table.add(row{name: name, ours: ours, peer: "local", theirs: local.ours, bound: clusterOverLocal, allowance: c.pod})
	return nil
}

// onCluster times the job on two executors, and returns the folder of its answer as well.
func (j tableJob) onCluster(ctx context.Context, b *bench, runs int, resources string) (float64, string, error) {
	c, err := b.connect(ctx)
	if err != nil {
		return 0, "", err
	}
	r, err := j.prepare(ctx, b, 1)
	if err != nil {
		return 0, "", err
	}
	if err := c.share(&r.In); err != nil {
		return 0, "", err
	}
	spec, out := twoExecutors(c.Busybox, resources)+j.spec(r.In, "/data/out"), filepath.Join(c.Dir, "out")
	seconds, err := bestWriting(runs, out, func() (float64, error) { return c.time(ctx, manifest(spec)) })
	return seconds, out, err
}

func (j tableJob) clusterAgainstSpark(ctx context.Context, b *bench, name string) error {
	ours, answer, err := j.onCluster(ctx, b, b.runs, "")
	if err != nil {
		return err
	}
	if b.alone {
		b.table.alone(name, ours)
		return nil
	}
	local, err := b.withPeers(ctx, j, b.spark)
	if err != nil {
		return err
	}
	if err := b.compare(ctx, comparison{answer, local.folder, j.ordered}, "the local run"); err != nil {
		return err
	}
	b.table.add(row{name: name, ours: ours, peer: b.spark.name, theirs: local.theirs[b.spark], bound: 1.0 / sparkLead, allowance: b.cluster.pod})
	return nil
}

// share links a folder's files into the claim, and changes its path to the one that pods see.
func (c *cluster) share(folder *string) error {
	if *folder == "" {
		return nil
	}
	if output, err := exec.Command("cp", "-Rlf", *folder, c.Dir).CombinedOutput(); err != nil {
		return fmt.Errorf("-data must be on the file system of %s: %w: %s", c.Dir, err, output)
	}
	*folder = "/data/" + filepath.Base(*folder)
	return nil
}

func (b *bench) ensureImage(ctx context.Context) error {
	const name = "local.test/host-tools:1"
	switch {
	case b.image != "":
		return nil
	case b.cluster.Script == "":
		return errors.New("this cluster needs -image, such as debian:12-slim")
	}
	pack := exec.CommandContext(ctx, "sh", "-ec", packHostTools, b.cluster.Script, name)
	pack.Stderr = os.Stderr
	if err := pack.Run(); err != nil {
		return err
	}
	b.image = name
	return nil
}
