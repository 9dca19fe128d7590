package parquet

import (
	"errors"
	"fmt"

	"dagjob.dev/dagjob/internal/fault"
)

// refusal is something that a sound file may hold, but that cannot be read. It completes a sentence
// about its place.
type refusal string

func (r refusal) Error() string { return string(r) }

var errPageEnded = errors.New("a page ends before its last value")

// badInput gives the fault for a refusal or for damage.
func badInput(place string, cause error) error {
	if _, ok := errors.AsType[refusal](cause); ok {
		return fault.Finalf(fault.BadInput, "%s %w", place, cause)
	}
	return fault.Finalf(fault.BadInput, "%s is truncated, damaged or not Parquet: %w", place, cause)
}

// catchPanic is deferred around calls to the library, which panics on some damage.
func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
