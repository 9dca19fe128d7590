package podspec

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/scheduler"
)

func TestListenersAreToldThePodThatWasMade(t *testing.T) {
	b := Builder{Job: metav1.ObjectMeta{Name: "a.job", UID: "uid"}, Pools: []v1alpha1.Pool{{Name: "default", Image: "theirs"}}}
	var got string
	post := b.Naming(func(batch []events.Event) { got = batch[1].(events.ExecutorAdded).Pod })
	post([]events.Event{events.JobStart{}, events.ExecutorAdded{Executor: 7}})
	if want := b.Executor(scheduler.Executor{ID: 7}, nil).Name; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
