//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/test/sandbox"
)

func TestAFailingInitContainerIsNamedAndTriedAgain(t *testing.T) {
	e := parallel(t)
	j := e.submit("init", countSpec, func(pool *v1alpha1.Pool) {
		fetch := shellContainer("fetch", "test -e /data/mended || exit 7")
		fetch.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
		pool.Template.Spec.InitContainers = []corev1.Container{fetch}
		pool.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: sandbox.Claim},
		}}}
	})
	j.await("the reason", func() bool { return j.Status.Reason == string(fault.StartFailed) })
	e.contains("the message", j.Status.Message, "init container fetch ended with exit code 7")
	e.write(e.path("mended"), "")
	j.counts(100)
}
