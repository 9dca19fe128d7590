// Package v1alpha1 defines the DAGJob and CronDAGJob resources.
//
// +kubebuilder:object:generate=true
// +groupName=dagjob.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The names of the resource.
const (
	Kind     = "DAGJob"
	Resource = "dagjobs"
)

// GroupVersion is the API group and version of a DAGJob.
var GroupVersion = schema.GroupVersion{Group: "dagjob.dev", Version: "v1alpha1"}

// AddToScheme registers both resources and their lists.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &DAGJob{}, &DAGJobList{}, &CronDAGJob{}, &CronDAGJobList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
