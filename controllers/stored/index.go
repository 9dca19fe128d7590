package stored

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// The names of the cache's indexes.
const (
	// ByOwner finds the pods that a DAGJob of a given name owns.
	ByOwner = "owner"
	// ByUID finds a DAGJob, its pods or its sweep records by the DAGJob's UID.
	ByUID = "uid"
)

// Index is a field index of the manager's cache.
type Index struct {
	Object client.Object
	Name   string
	Values client.IndexerFunc
}

// Indexes lists the indexes that the reconciler and the sweeper need.
var Indexes = []Index{
	{&corev1.Pod{}, ByOwner, func(pod client.Object) []string {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || owner.Kind != v1alpha1.Kind || owner.APIVersion != v1alpha1.GroupVersion.String() {
			return nil
		}
		return []string{owner.Name}
	}},
	{&corev1.Pod{}, ByUID, uidLabel},
	{&corev1.ConfigMap{}, ByUID, uidLabel},
	{&Job{}, ByUID, func(job client.Object) []string { return []string{string(job.GetUID())} }},
}

func uidLabel(object client.Object) []string { return []string{object.GetLabels()[v1alpha1.LabelUID]} }
