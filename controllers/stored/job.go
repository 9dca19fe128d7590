// Package stored describes DAGJobs as the operator's cache holds them, and the indexes of that cache.
package stored

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// Job is a DAGJob whose spec is left undecoded. The schema admits specs that Go cannot decode, such as one
// with a port beyond 32 bits. If the cache decoded specs, one such DAGJob would make every list fail and so
// stop all the others.
type Job struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	// Spec is never changed in place, so copies share it.
	Spec   json.RawMessage       `json:"spec,omitempty"`
	Status v1alpha1.DAGJobStatus `json:"status,omitzero"`
}

// JobList is a list of Jobs.
type JobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Job `json:"items"`
}

// AddToScheme makes the scheme decode DAGJobs as Job, and CronDAGJobs as Cron.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind), &Job{})
	scheme.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind+"List"), &JobList{})
	scheme.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(v1alpha1.CronKind), &Cron{})
	scheme.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(v1alpha1.CronKind+"List"), &CronList{})
	metav1.AddToGroupVersion(scheme, v1alpha1.GroupVersion)
	return nil
}

// DeepCopyObject implements runtime.Object.
func (j *Job) DeepCopyObject() runtime.Object {
	return &Job{TypeMeta: j.TypeMeta, ObjectMeta: *j.DeepCopy(), Spec: j.Spec, Status: *j.Status.DeepCopy()}
}

// DeepCopyObject implements runtime.Object.
func (l *JobList) DeepCopyObject() runtime.Object {
	list := &JobList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]Job, len(l.Items))}
	for i := range l.Items {
		list.Items[i] = *l.Items[i].DeepCopyObject().(*Job)
	}
	return list
}

// DecodeSpec decodes the whole spec.
func (j *Job) DecodeSpec() (*v1alpha1.DAGJobSpec, error) {
	spec := new(v1alpha1.DAGJobSpec)
	if err := kjson.Unmarshal(j.Spec, spec); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	return spec, nil
}

// Controls is the part of a spec that is obeyed even when the rest cannot be decoded.
type Controls struct {
	ResumeFrom              string `json:"resumeFrom"`
	Suspend                 bool   `json:"suspend"`
	Cancel                  bool   `json:"cancel"`
	ActiveDeadlineSeconds   *int64 `json:"activeDeadlineSeconds"`
	TTLSecondsAfterFinished *int64 `json:"ttlSecondsAfterFinished"`
}

// Controls decodes only the fields that control a run.
func (j *Job) Controls() (c Controls) {
	_ = kjson.Unmarshal(j.Spec, &c) // The schema guarantees these fields' types.
	return c
}

// Summary is the DAGJob without its spec. It shares memory with j.
func (j *Job) Summary() v1alpha1.DAGJob {
	return v1alpha1.DAGJob{ObjectMeta: j.ObjectMeta, Status: j.Status}
}

// Ancestors lists the UIDs of the DAGJobs that this one resumed from, the nearest first.
func (j *Job) Ancestors() []string {
	if j.Status.Driver == nil {
		return nil
	}
	return j.Status.Driver.Ancestors
}
