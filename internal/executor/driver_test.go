package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"dagjob.dev/dagjob/internal/dag"
	"dagjob.dev/dagjob/internal/gateway"
	"dagjob.dev/dagjob/internal/protocol"
)

// The tests start their own binary as the executor, since it takes over its process.
const asExecutor = "EXECUTOR_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asExecutor) != "" {
		os.Exit(Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// hangTimeout only turns a hang into a failure.
const hangTimeout = 2 * time.Minute

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.500q, want %.500q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangTimeout); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(hangTimeout):
		t.Fatalf("waited in vain for a %T", value)
	}
	return value
}

// fakeDriver speaks the real protocol to real executor processes, and schedules by hand.
type fakeDriver struct {
	t         testing.TB
	welcome   protocol.Welcome
	address   string
	identity  *gateway.Identity
	dir       string
	executors []*remote
	peers     []protocol.Peer
	streams   chan *protocol.Conn
	lastTask  protocol.TaskID
	// done has the finished stages.
	done map[int]protocol.Parent
}

// newDriver cuts steps into a plan. Commands find a folder of the test's in $DIR.
func newDriver(t testing.TB, slots int, steps ...dag.Step) *fakeDriver {
	d := &fakeDriver{t: t, dir: t.TempDir(), streams: make(chan *protocol.Conn), done: map[int]protocol.Parent{}}
	for i := range steps {
		steps[i].Name = fmt.Sprint("s", i)
	}
	plan := dag.Cut(steps, []dag.Pool{{Name: "default"}}, filepath.Join(d.dir, "store"))
	d.welcome = protocol.Welcome{Epoch: 1, Name: "job", UID: "uid", Plan: plan, Slots: slots, BlockSecret: []byte("secret")}
	var err error
	d.identity, err = gateway.NewIdentity(gateway.NewSeed())
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	d.address = listener.Addr().String()
	server := &gateway.Gateway{Identity: d.identity, Authenticate: func(_ context.Context, g *protocol.Greeting) (gateway.Server, error) {
		if g.Token != "token" || g.UID != "uid" {
			return nil, errors.New("wrong greeting")
		}
		return d, nil
	}}
	go func() { _ = server.Serve(t.Context(), listener) }()
	check(t, os.WriteFile(filepath.Join(d.dir, "token"), []byte("token\n"), 0o600))
	return d
}

func (d *fakeDriver) Serve(ctx context.Context, conn *protocol.Conn, _ protocol.ExecutorID) error {
	select {
	case d.streams <- conn:
	case <-ctx.Done():
	}
	<-ctx.Done()
	return nil
}

// remote is an executor process.
type remote struct {
	*fakeDriver
	id      protocol.ExecutorID
	process *exec.Cmd
	stdin   io.Closer
	scratch string
	exited  chan error
	reports chan protocol.Report
	moved   chan protocol.Moved
	stopped chan protocol.CommandsStopped
	// broken is closed when the current stream ends.
	broken chan struct{}

	mu      sync.Mutex
	conn    *protocol.Conn
	logs    map[protocol.TaskID][]byte
	health  protocol.Health
	leaving bool
}

func (d *fakeDriver) spawn(env ...string) *remote {
	r := &remote{
		fakeDriver: d, id: protocol.ExecutorID(len(d.executors) + 1), scratch: filepath.Join(d.t.TempDir(), "scratch"),
		exited: make(chan error, 1), reports: make(chan protocol.Report, 1<<10), moved: make(chan protocol.Moved, 8), logs: map[protocol.TaskID][]byte{},
		stopped: make(chan protocol.CommandsStopped, 8),
	}
	r.process = exec.Command(os.Args[0], "--local")
	r.process.Env = append([]string{
		asExecutor + "=1", "PATH=" + os.Getenv("PATH"), "DIR=" + d.dir,
		protocol.EnvDriver + "=" + d.address, protocol.EnvDriverCA + "=" + d.identity.AuthorityPEM(),
		protocol.EnvTokenFile + "=" + filepath.Join(d.dir, "token"), protocol.EnvUID + "=uid", fmt.Sprint(protocol.EnvExecutor, "=", r.id),
		protocol.EnvHost + "=127.0.0.1", protocol.EnvScratch + "=" + r.scratch, protocol.EnvNode + "=node",
	}, env...)
	r.process.Stderr = os.Stderr
	var err error
	r.stdin, err = r.process.StdinPipe()
	check(d.t, err)
	check(d.t, r.process.Start())
	go func() {
		r.exited <- r.process.Wait()
		close(r.exited)
	}()
	d.t.Cleanup(func() {
		_ = r.stdin.Close()
		check(d.t, receive(d.t, r.exited))
	})
	d.executors = append(d.executors, r)
	return r
}

// start adds an executor and introduces it to the others.
func (d *fakeDriver) start(env ...string) *remote {
	r := d.spawn(env...)
	address := r.admit().Address
	for _, other := range d.executors {
		other.send(protocol.Orders{Peers: []protocol.Peer{{ID: r.id, Address: address}}})
	}
	r.send(protocol.Orders{Peers: d.peers})
	d.peers = append(d.peers, protocol.Peer{ID: r.id, Address: address})
	return r
}

// admit takes the executor's next dial.
func (r *remote) admit() *protocol.Inventory {
	conn := receive(r.t, r.streams)
	check(r.t, protocol.Send(conn, &protocol.Admission{}))
	inventory, err := protocol.Receive[protocol.Inventory](conn)
	check(r.t, err)
	check(r.t, protocol.Send(conn, &r.welcome))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conn, r.broken = conn, make(chan struct{})
	go r.listen(conn, r.broken)
	return inventory
}

func (r *remote) listen(conn *protocol.Conn, broken chan struct{}) {
	defer close(broken)
	for {
		update, err := protocol.Receive[protocol.Update](conn)
		if err != nil {
			return
		}
		r.mu.Lock()
		for _, log := range update.Logs {
			r.logs[log.Task] = append(r.logs[log.Task], log.Data...)
		}
		if update.Health != nil {
			r.health = *update.Health
			_ = protocol.Send(conn, &protocol.Orders{}) // a break shows at the next Receive
		}
		r.leaving = r.leaving || update.Leaving
		r.mu.Unlock()
		for _, report := range update.Reports {
			r.reports <- report
		}
		for _, moved := range update.Moved {
			r.moved <- moved
		}
		for _, stopped := range update.CommandsStopped {
			r.stopped <- stopped
		}
	}
}

func (r *remote) hangUp() {
	_ = r.conn.Close()
	receive(r.t, r.broken)
}

func (r *remote) send(orders protocol.Orders) {
	r.mu.Lock()
	defer r.mu.Unlock()
	check(r.t, protocol.Send(r.conn, &orders))
}

func (r *remote) log(task protocol.TaskID) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.logs[task])
}

func (d *fakeDriver) inputs(stage int) *protocol.StageInputs {
	plan := d.welcome.Plan
	inputs := &protocol.StageInputs{Stage: stage, Layout: plan.Layout(stage, func(id int) dag.Summary { return d.done[id].Summary })}
	for _, id := range plan.Stages[stage].Parents {
		inputs.Parents = append(inputs.Parents, d.done[id])
	}
	return inputs
}

// launch queues partitions of a stage whose parents are done.
func (r *remote) launch(stage int, partitions ...int) (ids []protocol.TaskID) {
	orders := protocol.Orders{Stages: []*protocol.StageInputs{r.inputs(stage)}}
	for _, partition := range partitions {
		r.lastTask++
		task := protocol.Task{ID: r.lastTask, Stage: stage, Partition: partition}
		if legs := r.welcome.Plan.Stages[stage].Legs; len(legs) > 0 {
			if leg, index := orders.Stages[0].Layout.Locate(partition); legs[leg].Cached != dag.NoStage {
				task.Cached = &r.done[legs[leg].Cached].Blocks[index]
			}
		}
		orders.Launch, ids = append(orders.Launch, task), append(ids, task.ID)
	}
	r.send(orders)
	return ids
}

func (r *remote) try(stage, partition int) protocol.Report {
	r.launch(stage, partition)
	return receive(r.t, r.reports)
}

// runStage deals the partitions out, one at a time, and stops at the first that does not succeed.
func (d *fakeDriver) runStage(stage int) (last protocol.Report) {
	parent := protocol.Parent{Stage: stage, Summary: dag.Summary{Partitions: d.inputs(stage).Layout.Partitions()}}
	for partition := range parent.Summary.Partitions {
		r := d.executors[(stage+partition)%len(d.executors)]
		if last = r.try(stage, partition); last.Outcome != protocol.Succeeded {
			return last
		}
		at := protocol.Block{Task: last.Output.Task, Holder: last.Output.Stored}
		if at.Holder == protocol.Nowhere && last.Output.Bytes > 0 {
			at.Holder = protocol.Holder(r.id)
		}
		parent.Blocks = append(parent.Blocks, at)
		parent.Summary.Totals.Merge(last.Output.Totals)
		parent.Digest = parent.Digest*31 + last.Output.Digest
	}
	d.done[stage] = parent
	return last
}

// runJobs runs every stage, and gives the report of the last task or of the first failure.
func (d *fakeDriver) runJobs() (last protocol.Report) {
	for _, stage := range d.welcome.Plan.Order {
		if d.welcome.Plan.Stages[stage].Role == dag.RoleSurvey {
			continue
		}
		if last = d.runStage(stage); last.Outcome != protocol.Succeeded {
			break
		}
	}
	return last
}

func succeeded(t testing.TB, report protocol.Report) protocol.Output {
	t.Helper()
	if report.Outcome != protocol.Succeeded {
		t.Fatalf("outcome %d: %+v", report.Outcome, report.Failure)
	}
	return report.Output
}

// taken joins the records of a take with commas.
func taken(t testing.TB, report protocol.Report) string {
	t.Helper()
	return strings.Join(succeeded(t, report).Records, ",")
}

// touch makes a file in $DIR.
func (d *fakeDriver) touch(name string) {
	check(d.t, os.WriteFile(filepath.Join(d.dir, name), nil, 0o600))
}

// awaitLine gives the content of a file in $DIR, once that is a whole line.
func (d *fakeDriver) awaitLine(name string) string {
	var content []byte
	eventually(d.t, name, func() bool {
		content, _ = os.ReadFile(filepath.Join(d.dir, name))
		return bytes.HasSuffix(content, []byte("\n"))
	})
	return strings.TrimSpace(string(content))
}

// awaitDeath waits until the process whose id is in a file in $DIR is not even a zombie.
func (d *fakeDriver) awaitDeath(name string) {
	pid, err := strconv.Atoi(d.awaitLine(name))
	check(d.t, err)
	eventually(d.t, "the end of "+name, func() bool { return syscall.Kill(pid, 0) != nil })
}

// awaitGo is shell code that waits for touch("go").
const awaitGo = `until [ -e "$DIR/go" ]; do sleep 0.01; done; `

func script(text string) dag.Step { return dag.Step{Kind: dag.KindRun, Run: &dag.Run{Script: text}} }

func command(argv ...string) dag.Step {
	return dag.Step{Kind: dag.KindRun, Run: &dag.Run{Command: argv}}
}

func persistent(batch int, text string) dag.Step {
	return dag.Step{Kind: dag.KindRun, Run: &dag.Run{Script: text, Persistent: true, Batch: batch}}
}

func items(texts ...string) dag.Step { return dag.Step{Kind: dag.KindItems, Items: texts} }

func numbers(end int64, partitions int) dag.Step {
	return dag.Step{Kind: dag.KindRange, End: end, Partitions: partitions}
}

func take(limit int64) dag.Step { return dag.Step{Kind: dag.KindTake, Limit: limit} }

func count() dag.Step { return dag.Step{Kind: dag.KindCount} }

func with(step dag.Step, change func(*dag.Step)) dag.Step {
	change(&step)
	return step
}

func wide(partitions int, step dag.Step) dag.Step {
	step.Partitions = partitions
	return step
}

// pipe feeds each step from the one before.
func pipe(steps ...dag.Step) []dag.Step {
	for i := 1; i < len(steps); i++ {
		steps[i].From = []int{i - 1}
	}
	return steps
}
