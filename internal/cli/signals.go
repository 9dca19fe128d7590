package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// stopSignals lists the signals that stop a run. It leaves out SIGHUP if that is ignored, as it is under
// nohup.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// interruptions returns two contexts. The first stop signal calls onFirst and ends the first context, and
// the second signal ends the second context. A third signal has its default effect.
func interruptions(parent context.Context, onFirst func()) (first, second context.Context, release func()) {
	second, endSecond := context.WithCancelCause(parent)
	first, endFirst := context.WithCancel(second)
	stops, brokenPipes := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(stops, stopSignals()...)
	// SIGPIPE must not kill the run, as under `| head`, because that would leave staged files. It is caught
	// rather than ignored, because commands would inherit an ignored signal.
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	go func() {
		defer signal.Stop(stops)
		for _, act := range []func(){
			func() { onFirst(); endFirst() },
			func() { endSecond(errors.New("interrupted twice")) },
		} {
			select {
			case <-stops:
				act()
			case <-second.Done():
				return
			}
		}
	}()
	return first, second, func() {
		endSecond(nil)
		signal.Stop(brokenPipes)
	}
}
