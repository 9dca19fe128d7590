package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// stopSignals leaves SIGHUP alone under nohup.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// interruptions ends one context at the first stop signal, after calling onFirst, and another at
// the second. A third has its usual effect.
func interruptions(parent context.Context, onFirst func()) (first, second context.Context, release func()) {
	second, endSecond := context.WithCancelCause(parent)
	first, endFirst := context.WithCancel(second)
	stops, brokenPipes := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(stops, stopSignals()...)
	// Caught, not ignored, which commands would inherit. Dying of `| head` would leave staged files.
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
