package stored

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// Cron is a CronDAGJob whose spec is left undecoded, for the same reason as a Job's.
type Cron struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage           `json:"spec,omitempty"`
	Status            v1alpha1.CronDAGJobStatus `json:"status"`
}

// CronList is a list of Crons.
type CronList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Cron `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (c *Cron) DeepCopyObject() runtime.Object {
	return &Cron{TypeMeta: c.TypeMeta, ObjectMeta: *c.DeepCopy(), Spec: c.Spec, Status: *c.Status.DeepCopy()}
}

// DeepCopyObject implements runtime.Object.
func (l *CronList) DeepCopyObject() runtime.Object {
	list := &CronList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]Cron, len(l.Items))}
	for i := range l.Items {
		list.Items[i] = *l.Items[i].DeepCopyObject().(*Cron)
	}
	return list
}

// Decode decodes the whole CronDAGJob. The result shares memory with c.
func (c *Cron) Decode() (*v1alpha1.CronDAGJob, error) {
	cron := &v1alpha1.CronDAGJob{ObjectMeta: c.ObjectMeta, Status: c.Status}
	if err := kjson.Unmarshal(c.Spec, &cron.Spec); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	return cron, nil
}
