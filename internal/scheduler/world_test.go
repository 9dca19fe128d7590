package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/protocol"
)

// world is all that surrounds a scheduler in a test: a clock, a status, and pods that follow the
// protocol. The scenarios and the simulation both drive it.
type world struct {
	s      *Scheduler
	config Config
	now    time.Time
	pods   []*pod
	// stored is the ledger in the status.
	stored []byte
	// posted holds the events of the current scheduler.
	posted []events.Event
	// changed is set when the scheduler has asked the host to look.
	changed bool
	// checked holds the tasks whose persistent commands have exited cleanly.
	checked map[protocol.TaskID]bool
	trace   func(format string, args ...any)
}

// pod is an executor, as the protocol describes it.
type pod struct {
	Executor
	node                             string
	slots                            int
	connected, used, leaving, exited bool
	// killAt ends the grace period of a leaving pod.
	killAt time.Time
	// unheard holds the orders on their way to it; unsent, its events on their way back.
	unheard []*protocol.Orders
	unsent  []Event

	inputs map[int]*protocol.StageInputs
	peers  map[protocol.ExecutorID]bool
	queue  []*podTask
	held   map[protocol.TaskID]protocol.Output
	moves  []protocol.Move
	// commandStops holds the stages whose persistent commands it has been told to stop.
	commandStops []int
	// answered holds, by stage, the tasks that its running persistent commands have answered. unchecked holds
	// those whose commands were killed.
	answered, unchecked map[int][]protocol.TaskID
}

type podTask struct {
	protocol.Task
	inputs *protocol.StageInputs
	since  time.Time
}

func newWorld(config Config) *world {
	w := &world{config: config, checked: map[protocol.TaskID]bool{}, now: time.Unix(1e9, 0), trace: func(string, ...any) {}}
	w.restart()
	return w
}

// restart replaces the scheduler with one that knows only the status and the pods.
func (w *world) restart() {
	w.config.Epoch++
	w.config.Existing, w.posted = nil, nil
	if w.stored != nil {
		w.config.Ledger, w.config.Inherited = w.stored, false
	}
	for _, p := range w.pods {
		p.hangUp()
		w.config.Existing = append(w.config.Existing, p.Executor)
	}
	s, err := New(w.config, w.now)
	if err != nil {
		panic(err)
	}
	w.s = s
	w.handle()
}

func (w *world) handle(batch ...Event) {
	effects := w.s.Handle(w.now, batch...)
	w.posted, w.changed = append(w.posted, effects.Events...), w.changed || effects.Changed
	for _, dispatch := range effects.Orders {
		if p := w.pod(dispatch.Executor); p != nil && p.connected {
			p.unheard = append(p.unheard, dispatch.Orders)
		}
	}
}

func (w *world) tick(by time.Duration) {
	w.now = w.now.Add(by)
	w.handle(Tick{})
}

func (w *world) pod(id protocol.ExecutorID) *pod {
	if i := slices.IndexFunc(w.pods, func(p *pod) bool { return p.ID == id }); i >= 0 {
		return w.pods[i]
	}
	return nil
}

func (w *world) addPod(spec Executor, nodes int) *pod {
	p := &pod{
		Executor: spec, node: fmt.Sprint("node", (int(spec.ID)-1)%nodes+1),
		inputs: map[int]*protocol.StageInputs{}, peers: map[protocol.ExecutorID]bool{}, held: map[protocol.TaskID]protocol.Output{},
		answered: map[int][]protocol.TaskID{}, unchecked: map[int][]protocol.TaskID{},
	}
	w.pods = append(w.pods, p)
	return p
}

func (w *world) deletePod(p *pod) {
	w.pods = slices.DeleteFunc(w.pods, func(other *pod) bool { return other == p })
}

func (w *world) persist(snapshot *Snapshot) {
	w.stored = snapshot.Ledger
	w.handle(Persisted{Revision: snapshot.Revision})
}

func (w *world) connect(p *pod) {
	slots, wanted := w.s.Slots(p.ID)
	if !wanted {
		p.exited = true
		return
	}
	p.hangUp()
	p.slots, p.connected = slots, true
	inventory := &protocol.Inventory{Address: fmt.Sprint("pod", p.ID), Node: p.node, Used: p.used, Leaving: p.leaving}
	for _, t := range p.queue {
		inventory.Tasks = append(inventory.Tasks, t.Task)
	}
	for _, id := range slices.Sorted(maps.Keys(p.held)) {
		inventory.Held = append(inventory.Held, p.held[id])
	}
	w.handle(ExecutorAdded{Executor: p.ID, Inventory: inventory})
}

func (p *pod) hangUp() {
	p.connected, p.unheard, p.unsent, p.moves, p.commandStops = false, nil, nil, nil, nil
}

func (p *pod) running() []*podTask { return p.queue[:min(p.slots, len(p.queue))] }

func (p *pod) send(event Event) {
	if p.connected {
		p.unsent = append(p.unsent, event)
	}
}

// hear applies the next batch of orders.
func (w *world) hear(p *pod) {
	orders, plan := p.unheard[0], w.config.Plan
	p.unheard = p.unheard[1:]
	w.trace("pod %d hears %+v", p.ID, *orders)
	for _, peer := range orders.Peers {
		p.peers[peer.ID] = true
	}
	for _, inputs := range orders.Stages {
		p.inputs[inputs.Stage] = inputs
	}
	p.used = p.used || len(orders.StartCommands) > 0
	for _, t := range orders.Launch {
		if p.inputs[t.Stage] == nil || p.slots == 0 || plan.Stages[t.Stage].Pool != p.Pool && plan.Stages[t.Stage].Role != dag.RoleSurvey {
			panic(fmt.Sprintf("pod %d cannot run %+v", p.ID, t))
		}
		if p.used && plan.Pools[p.Pool].SingleUse {
			panic(fmt.Sprintf("single-use pod %d got another task", p.ID))
		}
		p.used = p.used || plan.Stages[t.Stage].HasCommand
		p.queue = append(p.queue, &podTask{Task: t, inputs: p.inputs[t.Stage], since: w.now})
	}
	for i, t := range slices.Backward(slices.Clone(p.queue)) {
		if slices.Contains(orders.Kill, t.ID) {
			w.report(p, t, &protocol.Report{Outcome: protocol.Killed})
		} else if i >= p.slots && slices.Contains(orders.Recall, t.ID) {
			w.report(p, t, &protocol.Report{Outcome: protocol.Returned})
		}
	}
	maps.DeleteFunc(p.held, func(id protocol.TaskID, out protocol.Output) bool {
		return slices.Contains(orders.Forget, id) || slices.Contains(orders.Release, out.Stage) && plan.Stages[out.Stage].Role.MakesBlocks()
	})
	for _, stage := range orders.Release {
		delete(p.inputs, stage)
	}
	p.moves = append(p.moves, orders.Moves...)
	p.commandStops = append(p.commandStops, orders.StopCommands...)
	p.exited = p.exited || orders.Exit
}

// stopCommands answers the pod's oldest order to stop persistent commands.
func (w *world) stopCommands(p *pod, surplus string) {
	stage := p.commandStops[0]
	p.commandStops = p.commandStops[1:]
	if surplus != "" {
		p.unchecked[stage], p.answered[stage] = append(p.unchecked[stage], p.answered[stage]...), nil
	}
	for _, id := range p.answered[stage] {
		w.checked[id] = true
	}
	delete(p.answered, stage)
	p.send(CommandsStopped{Executor: p.ID, Report: protocol.CommandsStopped{Stage: stage, Error: surplus, Unchecked: slices.Clone(p.unchecked[stage])}})
}

// report ends a task.
func (w *world) report(p *pod, t *podTask, report *protocol.Report) {
	out := &report.Output
	out.Task, out.Stage, out.Partition, out.Input = t.ID, t.Stage, t.Partition, t.Input
	p.queue = slices.DeleteFunc(p.queue, func(other *podTask) bool { return other == t })
	if report.Outcome == protocol.Succeeded && report.Found == nil {
		p.held[t.ID] = *out
	}
	switch {
	case !w.config.Plan.Stages[t.Stage].HasPersistent:
	case report.Outcome == protocol.Succeeded:
		p.answered[t.Stage] = append(p.answered[t.Stage], t.ID)
	case report.Outcome != protocol.Returned:
		p.unchecked[t.Stage], p.answered[t.Stage] = append(p.unchecked[t.Stage], p.answered[t.Stage]...), nil
	}
	w.trace("pod %d reports %+v %+v", p.ID, *report, report.Failure)
	p.send(TaskEnd{Executor: p.ID, Report: report})
}

// deliver passes the pod's next events to the scheduler.
func (w *world) deliver(p *pod, count int) {
	batch := p.unsent[:count]
	p.unsent = p.unsent[count:]
	w.trace("pod %d delivers %d", p.ID, count)
	w.handle(batch...)
}

// leftovers lists what an ended scheduler still has open, and the events that lack their pair.
func (w *world) leftovers() []string {
	var found []string
	if len(w.s.tasks) > 0 {
		found = append(found, fmt.Sprintf("%d tasks", len(w.s.tasks)))
	}
	for _, st := range w.s.stages {
		if st.state != idle || st.active != 0 || len(st.tasks) > 0 || st.partitioning != nil && st.queue.Len() > 0 {
			found = append(found, fmt.Sprintf("stage %d in state %d", st.ID, st.state))
		}
	}
	type subject struct {
		kind        string
		id, attempt int64
	}
	open := map[subject]int{}
	for _, event := range w.posted {
		switch e := event.(type) {
		case events.StageSubmitted:
			open[subject{"stage", int64(e.Stage), int64(e.Attempt)}]++
		case events.StageCompleted:
			open[subject{"stage", int64(e.Stage), int64(e.Attempt)}]--
		case events.TaskStart:
			open[subject{"task", e.Task.ID, 0}]++
		case events.TaskEnd:
			open[subject{"task", e.Task.ID, 0}]--
		case events.ExecutorAdded:
			open[subject{"executor", int64(e.Executor), 0}]++
		case events.ExecutorRemoved:
			open[subject{"executor", int64(e.Executor), 0}]--
		case events.JobStart:
			open[subject{"job", int64(e.Job), 0}] = 1
		case events.JobEnd:
			open[subject{"job", int64(e.Job), 0}] = 0
		}
	}
	for subject, count := range open {
		if count != 0 {
			found = append(found, fmt.Sprintf("unpaired events of %+v: %d", subject, count))
		}
	}
	return found
}
