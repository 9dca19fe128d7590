package controllers

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// storedJob is a DAGJob with its spec left undecoded. The schema admits specs that Go cannot decode,
// such as one with a port beyond 32 bits, and one of those in a list would stop the informer for all.
type storedJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	// Spec is never changed in place, so copies share it.
	Spec   json.RawMessage       `json:"spec,omitempty"`
	Status v1alpha1.DAGJobStatus `json:"status"`
}

type storedJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []storedJob `json:"items"`
}

func addStoredJob(scheme *runtime.Scheme) error {
	scheme.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind), &storedJob{})
	scheme.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind+"List"), &storedJobList{})
	metav1.AddToGroupVersion(scheme, v1alpha1.GroupVersion)
	return nil
}

func (j *storedJob) DeepCopyObject() runtime.Object {
	return &storedJob{TypeMeta: j.TypeMeta, ObjectMeta: *j.DeepCopy(), Spec: j.Spec, Status: *j.Status.DeepCopy()}
}

func (l *storedJobList) DeepCopyObject() runtime.Object {
	list := &storedJobList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]storedJob, len(l.Items))}
	for i := range l.Items {
		list.Items[i] = *l.Items[i].DeepCopyObject().(*storedJob)
	}
	return list
}

func (j *storedJob) spec() (*v1alpha1.DAGJobSpec, error) {
	spec := new(v1alpha1.DAGJobSpec)
	if err := kjson.Unmarshal(j.Spec, spec); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	return spec, nil
}

// controls is the part of a spec that is obeyed even when the rest cannot be decoded.
type controls struct {
	ResumeFrom              string `json:"resumeFrom"`
	Suspend                 bool   `json:"suspend"`
	Cancel                  bool   `json:"cancel"`
	ActiveDeadlineSeconds   *int64 `json:"activeDeadlineSeconds"`
	TTLSecondsAfterFinished *int64 `json:"ttlSecondsAfterFinished"`
}

func (j *storedJob) controls() (c controls) {
	_ = kjson.Unmarshal(j.Spec, &c) // The schema guarantees these fields' types.
	return c
}

// summary is the DAGJob without its spec. It shares memory with j.
func (j *storedJob) summary() v1alpha1.DAGJob {
	return v1alpha1.DAGJob{ObjectMeta: j.ObjectMeta, Status: j.Status}
}
