package executor

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"dagjob.dev/dagjob/internal/protocol"
)

// daemons has ways to start the script in $DAEMON out of reach of a kill of the command's group.
var daemons = map[string]string{
	"a group of its own":   `timeout 1000 sh -c "$DAEMON" &`,
	"a session of its own": `setsid sh -c "$DAEMON" &`,
	"a double fork":        `(setsid sh -c 'sh -c "$DAEMON" &' <&- >&- 2>&- &)`,
	"a chain of sessions":  `setsid sh -c 'setsid sh -c "$DAEMON" & wait' &`,
	"no environment":       `(env -i setsid sh -c "$DAEMON" &)`,
}

// startDaemon is shell code that starts a daemon, and waits for its pid in $DIR/<partition>.
func startDaemon(how string) string {
	return `export DAEMON="echo \$\$ >$DIR/$DAGJOB_PARTITION; exec sleep 1000"; ` + how + "\n" +
		`until [ -s "$DIR/$DAGJOB_PARTITION" ]; do sleep 0.01; done; `
}

func (d *fakeDriver) isAlive(name string) bool {
	pid, err := strconv.Atoi(d.awaitLine(name))
	check(d.t, err)
	return syscall.Kill(pid, 0) == nil
}

func TestNoProcessOutlivesItsTask(t *testing.T) {
	for name, how := range daemons {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needsLinux(t)
			d := newDriver(t, 1, wide(3, script(startDaemon(how)+`[ $DAGJOB_PARTITION != 2 ] || sleep 1000; exit $DAGJOB_PARTITION`)))
			r := d.start()
			for partition, outcome := range []protocol.Outcome{protocol.Succeeded, protocol.Failed, protocol.Killed} {
				task := r.launch(0, partition)
				if d.awaitLine(fmt.Sprint(partition)); outcome == protocol.Killed {
					r.send(protocol.Orders{Kill: task})
				}
				equal(t, "outcome", receive(t, r.reports).Outcome, outcome)
				equal(t, "alive after the report", d.isAlive(fmt.Sprint(partition)), false)
			}
		})
	}
}

func TestATaskKeepsItsDaemonWhenAnotherSlotsTaskEnds(t *testing.T) {
	for name, how := range daemons {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needsLinux(t)
			d := newDriver(t, 3, wide(3, script(startDaemon(how)+`until [ -e "$DIR/end$DAGJOB_PARTITION" ]; do sleep 0.01; done`)))
			r := d.start()
			for partition := range 3 {
				r.launch(0, partition)
				d.awaitLine(fmt.Sprint(partition))
			}
			d.touch("end1")
			succeeded(t, receive(t, r.reports))
			equal(t, "the daemons of running tasks live", d.isAlive("0") && d.isAlive("2"), true)
			// One without an environment could be the older task's, and so it lives as long as that task.
			equal(t, "the daemon of the ended task lives", d.isAlive("1"), name == "no environment")
			d.touch("end0")
			d.touch("end2")
			for partition := range 3 {
				d.awaitDeath(fmt.Sprint(partition))
			}
		})
	}
}
