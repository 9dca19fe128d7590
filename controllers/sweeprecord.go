package controllers

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/controllers/podspec"
)

const (
	sweepFormat = 1
	sweepKey    = "sweep.json"
)

// sweepRecord is a pod to run once a DAGJob is gone. It lies in a ConfigMap of the operator's own
// namespace, so that it outlives the DAGJob without a finalizer and holds up no namespace's deletion.
type sweepRecord struct {
	Format int `json:"format"`
	// Store is false when there are only staged files, of which a succeeded DAGJob leaves none.
	Store bool       `json:"store"`
	Pod   corev1.Pod `json:"pod"`
	// Due is when the sweep was first tried.
	Due *metav1.Time `json:"due,omitempty"`
}

func sweepRecordName(pod client.Object) string {
	return "sweep-" + pod.GetLabels()[v1alpha1.LabelUID] + "-" + pod.GetLabels()[v1alpha1.LabelPool]
}

func (r *sweepRecord) writeTo(holder *corev1.ConfigMap) error {
	text, err := json.Marshal(r)
	holder.Data = map[string]string{sweepKey: string(text)}
	return err
}

func readSweepRecord(holder *corev1.ConfigMap) (*sweepRecord, error) {
	record := &sweepRecord{}
	err := json.Unmarshal([]byte(holder.Data[sweepKey]), record)
	if record.Format > sweepFormat {
		err = fmt.Errorf("it has format %d, and this version of the operator reads up to %d", record.Format, sweepFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("sweep record %s: %w", holder.Name, err)
	}
	return record, nil
}

// recordSweep puts the clean-up on record as soon as the DAGJob has a pod that might write anything.
func (p *pass) recordSweep(ctx context.Context, run *run) error {
	if run.sweepRecorded || len(p.pods) == 0 {
		return nil
	}
	if err := p.survey(ctx, run); err != nil {
		return err
	}
	for _, pod := range run.builder.Sweepers(run.plan) {
		holder := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Namespace: p.Namespace, Name: sweepRecordName(pod),
			Labels: map[string]string{v1alpha1.LabelUID: string(p.job.UID), podspec.LabelSweeper: "true"},
		}}
		record := sweepRecord{Format: sweepFormat, Store: run.plan.Store != "", Pod: *pod}
		if err := record.writeTo(holder); err != nil {
			return err
		}
		if err := p.client.Create(ctx, holder); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("recording the clean-up: %w", err)
		}
	}
	run.sweepRecorded = true
	return nil
}
