package controllers

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/scheduler"
)

// fleet is a run's memory of its pods. It is what keeps a lagging cache from causing a second
// pod for one executor, or a false loss.
type fleet struct {
	members map[protocol.ExecutorID]*member
	// refusals holds back each kind of pod that could not be created.
	refusals map[podKind]*refusal
	// inquiries holds, by pool, what the Events of a slow pod last said.
	inquiries map[int]inquiry
	// suspects holds the nodes that may be dead, each with the time when that was noticed.
	suspects map[string]time.Time
	// pods is the number of pods in the last pass. When it falls, quota has come free.
	pods int
	// surveyed is set once the namespace has been looked at.
	surveyed bool
	door     *door
}

type podKind struct {
	pool   int
	keeper bool
}

type refusal struct {
	obstacle
	delay time.Duration
	retry time.Time
}

type inquiry struct {
	obstacle
	made time.Time
}

// member is an executor that the scheduler wants.
type member struct {
	scheduler.Executor
	// pod is empty until the pod has been created, and since says when that was.
	pod   string
	since time.Time
	// seen is set once the cache has shown the pod.
	seen bool
	// adopted marks a pod of an earlier epoch; outdated, one made before its pool was changed.
	adopted, outdated bool
	// placed and running say when the pod was first seen on a node, and its executor started.
	placed, running time.Time
	node            string

	// The rest is what the driver has been told.
	blocked       obstacle
	leaving, lost bool
}

func newFleet() fleet {
	return fleet{
		members: map[protocol.ExecutorID]*member{}, refusals: map[podKind]*refusal{}, inquiries: map[int]inquiry{},
		suspects: map[string]time.Time{}, door: &door{passes: map[protocol.ExecutorID]doorPass{}},
	}
}

// adopt makes members of the pods that an earlier epoch left, ended ones too, so that no id is used twice.
func (r *run) adopt(pods []corev1.Pod, now time.Time) []scheduler.Executor {
	var existing []scheduler.Executor
	for i := range pods {
		if executor, _, ok := r.builder.Identify(&pods[i]); ok {
			existing = append(existing, executor)
			r.fleet.members[executor.ID] = &member{Executor: executor, pod: pods[i].Name, since: now, seen: true, adopted: true}
			r.fleet.door.expect(executor.ID, pods[i].UID)
		}
	}
	slices.SortFunc(existing, func(a, b scheduler.Executor) int { return cmp.Compare(a.ID, b.ID) })
	return existing
}

// changePools takes new resources and templates, which may be just what a waiting pod lacked.
func (r *run) changePools(pools []v1alpha1.Pool) {
	changed := make([]bool, len(pools))
	for i, old := range r.builder.Pools {
		changed[i] = !equality.Semantic.DeepEqual(old.Resources, pools[i].Resources) || !equality.Semantic.DeepEqual(old.Template, pools[i].Template)
	}
	for _, m := range r.fleet.members {
		m.outdated = m.outdated || m.pod != "" && changed[m.Pool]
	}
	r.builder.Pools, r.fleet.surveyed = pools, false
	r.fleet.retryRefusals()
}

func (f *fleet) retryRefusals() {
	for _, refusal := range f.refusals {
		refusal.retry = time.Time{}
	}
}

const (
	// suspicion lasts until Kubernetes itself has noticed a dead node, with time to spare.
	suspicion = 2 * time.Minute
	// silence tells an executor that was dropped for missing its heartbeats from one told to exit.
	silence = scheduler.SilentGrace / 2
)

// follow makes the members those of the snapshot.
func (f *fleet) follow(wanted []scheduler.Executor, now time.Time) {
	for id, m := range f.members {
		_, stays := slices.BinarySearchFunc(wanted, id, func(e scheduler.Executor, id protocol.ExecutorID) int { return cmp.Compare(e.ID, id) })
		if stays {
			continue
		}
		if since := m.silentSince(f.door.pass(id)); !m.lost && !m.leaving && m.node != "" && !since.IsZero() && now.Sub(since) > silence {
			f.suspects[m.node] = now
		}
		delete(f.members, id)
		f.door.drop(id)
	}
	for _, executor := range wanted {
		if f.members[executor.ID] == nil {
			f.members[executor.ID] = &member{Executor: executor}
		}
	}
	maps.DeleteFunc(f.suspects, func(_ string, since time.Time) bool { return now.Sub(since) > suspicion })
}

// silentSince is zero unless an executor that should be connected is not.
func (m *member) silentSince(pass doorPass) time.Time {
	if m.adopted && !pass.used {
		// Its node may have died together with the last leader.
		return m.running
	}
	return pass.broke
}

// door is the part of a fleet that the gateway shares: which pod may speak as which executor.
type door struct {
	mu     sync.Mutex
	passes map[protocol.ExecutorID]doorPass
}

type doorPass struct {
	pod types.UID
	// used is set once the executor has been let in.
	used bool
	// streams counts its open streams, and broke is when the last one ended, or zero while it has any.
	streams int
	broke   time.Time
}

func (d *door) pass(id protocol.ExecutorID) doorPass {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.passes[id]
}

func (d *door) expect(id protocol.ExecutorID, pod types.UID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.passes[id] = doorPass{pod: pod}
}

func (d *door) drop(id protocol.ExecutorID) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.passes, id)
}

// count notes that a stream has opened (+1) or ended (-1).
func (d *door) count(id protocol.ExecutorID, change int, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	pass, ok := d.passes[id]
	if !ok {
		return
	}
	pass.used, pass.streams, pass.broke = true, pass.streams+change, time.Time{}
	if pass.streams == 0 {
		pass.broke = now
	}
	d.passes[id] = pass
}
