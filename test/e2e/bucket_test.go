//go:build e2e

package e2e

import (
	"bufio"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/test/sandbox"
)

// peerProgram gives the path of one of the programs that the tests compare with.
func (e *env) peerProgram(name string) string {
	e.Helper()
	folder, err := exec.CommandContext(e.ctx, "hack/install.sh", "peers").Output()
	e.check(err)
	return filepath.Join(strings.TrimSpace(string(folder)), name)
}

// bucket is an S3 server in the sandbox, which has the empty bucket s3://lake.
type bucket struct {
	// inCluster and onHost are its endpoint for pods, and for this machine.
	inCluster, onHost string
}

// bucketScript runs SeaweedFS, and marks the claim once the bucket exists.
const bucketScript = `
mkdir /data/weed-state && cd /data/weed-state && export HOME=$PWD TMPDIR=$PWD
echo '{"identities":[{"name":"test","credentials":[{"accessKey":"key","secretKey":"secret"}],"actions":["Admin","Read","Write","List"]}]}' >s3.json
/data/loader /data/weed server -dir=. -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64 \
  -volume.max=64 -volume.minFreeSpace=0 -s3 -s3.config=s3.json -s3.port.iceberg=0 -filer.localSocket=f -s3.localSocket=s &
until wget -q -O /dev/null http://127.0.0.1:8333/healthz; do kill -0 $! || exit; sleep 0.2; done
echo 's3.bucket.create -name lake' | /data/loader /data/weed shell -master=127.0.0.1:9333 && touch /data/bucket-ready
wait`

func (e *env) startBucket() bucket {
	e.Helper()
	// The program needs no library, but it does need the loader, which busybox's image may lack.
	weed := e.peerProgram("weed")
	program, err := elf.Open(weed)
	e.check(err)
	loader, err := program.Section(".interp").Data()
	e.check(errors.Join(err, program.Close()))
	e.run("", "install", "-m", "755", weed, e.path("weed"))
	e.run("", "install", "-m", "755", strings.TrimRight(string(loader), "\x00"), e.path("loader"))
	server := shellContainer("s3", bucketScript)
	server.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	pod := &corev1.Pod{ObjectMeta: e.box.Meta("s3"), Spec: corev1.PodSpec{
		Containers: []corev1.Container{server}, TerminationGracePeriodSeconds: new(int64(0)), RestartPolicy: corev1.RestartPolicyNever,
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(int64(12345)), RunAsNonRoot: new(true)},
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: sandbox.Claim},
		}}},
	}}
	e.check(cluster.Create(e.ctx, pod))
	e.Cleanup(func() { e.check(cluster.Delete(e.ctx, pod)) })
	e.await("the bucket", func() bool {
		e.check(cluster.Get(e.ctx, client.ObjectKeyFromObject(pod), pod))
		if pod.Status.Phase == corev1.PodFailed {
			e.Fatalf("the S3 server failed:\n%s", e.kubectl("logs", pod.Name))
		}
		return pod.Status.Phase == corev1.PodRunning && e.exists("bucket-ready")
	})
	return bucket{inCluster: "http://" + pod.Status.PodIP + ":8333", onHost: "http://" + e.forward("pod/s3", "8333")}
}

// forward gives a loopback address that leads to a port of a pod until the test ends.
func (e *env) forward(pod, port string) string {
	e.Helper()
	argv := e.in("kubectl", "port-forward", "--address", "127.0.0.1", pod, ":"+port)
	command := exec.CommandContext(e.ctx, argv[0], argv[1:]...)
	command.Stderr = os.Stderr
	output, err := command.StdoutPipe()
	e.check(err)
	e.check(command.Start())
	e.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	e.check(err)
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
}

// bucketEnv leads a program to a bucket's endpoint, as NAME=value pairs.
func bucketEnv(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=key", "AWS_SECRET_ACCESS_KEY=secret",
	}
}

// reach is a change to a pool that lets it use the bucket.
func (b bucket) reach(pool *v1alpha1.Pool) {
	for _, pair := range bucketEnv(b.inCluster) {
		name, value, _ := strings.Cut(pair, "=")
		pool.Env = append(pool.Env, corev1.EnvVar{Name: name, Value: value})
	}
}
