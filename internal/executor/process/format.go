package process

import "dagjob.dev/dagjob/internal/table"

// format is how records travel to and from a command, within one task. It starts the process when it
// first has something to send.
type format interface {
	// Stream takes the command's input, and never blocks on a pipe.
	table.Stream
	// flush follows the last record, and sends some of what the format has held back.
	flush() (done bool, err error)
	// receive takes the next bytes of stdout, and endOutput follows the last after a clean exit.
	receive(data []byte) error
	endOutput() error
	// midAnswer reports whether stdout has so far ended within an answer.
	midAnswer() bool
	// unit names what a persistent command gets and answers, one for one.
	unit() string
	close()
}
