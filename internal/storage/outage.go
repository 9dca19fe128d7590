package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"dagjob.dev/dagjob/internal/fault"
)

const (
	// defaultPatience is how long an operation waits for a service that is down or throttles.
	defaultPatience = 5 * time.Minute
	// silenceLimit is how long a request may move no byte before it is given up and sent again.
	silenceLimit = time.Minute
	// reportAfter is how long an operation is held up before Outage tells of it.
	reportAfter = 5 * time.Second
	firstPause  = 50 * time.Millisecond
	maxPause    = 5 * time.Second

	noAnswer = "it does not answer"
)

// errUnavailable is within the error of an operation that has run out of patience.
var errUnavailable = errors.New("the service is unavailable")

type (
	patienceKey  struct{}
	operationKey struct{}
)

// WithPatience sets how long the operations under a context wait for a bucket that is unavailable. Zero
// means the default.
func WithPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

// operation is one thing that is asked of a bucket, through all the attempts that it takes.
type operation struct {
	bucket string

	mu sync.Mutex
	// lastProgress is when the current attempt began or last moved a byte.
	lastProgress time.Time
	// outage says why the current attempt is worth repeating, should it fail.
	outage string
	// failingSince and lastOutage are set once an attempt has failed.
	failingSince time.Time
	lastOutage   string
}

// underWay holds the process's operations as its keys.
var underWay sync.Map

// Outage describes the bucket that has held up one of this process's operations for longest. It returns ""
// if none is held up.
func Outage() (message string) {
	oldest := time.Now().Add(-reportAfter)
	for key := range underWay.Range {
		op, _ := key.(*operation)
		op.mu.Lock()
		if since := cmp.Or(op.failingSince, op.lastProgress); !since.After(oldest) {
			oldest, message = since, fmt.Sprintf("waiting for %s: %s", op.bucket, cmp.Or(op.lastOutage, noAnswer))
		}
		op.mu.Unlock()
	}
	return message
}

func operationOf(ctx context.Context) *operation {
	op, _ := ctx.Value(operationKey{}).(*operation)
	return op
}

func (op *operation) noteProgress() {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.lastProgress = time.Now()
}

// noteOutage does nothing on a nil operation, which is that of a request outside waitOut.
func (op *operation) noteOutage(outage string) {
	if op == nil {
		return
	}
	op.mu.Lock()
	defer op.mu.Unlock()
	op.outage = outage
}

// waitOut calls try until it succeeds, fails for another cause than an outage, or has been held up for the
// context's patience.
func waitOut(ctx context.Context, bucket string, try func(context.Context) error) error {
	patience, _ := ctx.Value(patienceKey{}).(time.Duration)
	patience = cmp.Or(patience, defaultPatience)
	op := &operation{bucket: bucket, lastProgress: time.Now()}
	underWay.Store(op, nil)
	defer underWay.Delete(op)
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		silent, err := op.attempt(ctx, min(silenceLimit, patience), try)
		if err == nil {
			return nil
		}
		outage, since := op.noteFailure(silent)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case outage == "":
			return err
		case time.Since(since) >= patience:
			// The cause is not wrapped, because callers take io.ErrUnexpectedEOF to mean a truncated file.
			return fault.Errorf(fault.StorageError, "%w, and has been for %s: %s", errUnavailable, patience, outage)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(pause/2+rand.N(pause/2), patience-time.Since(since))):
		}
	}
}

// attempt calls try once, and cancels it if it stays silent for the limit.
func (op *operation) attempt(ctx context.Context, limit time.Duration, try func(context.Context) error) (silent bool, err error) {
	ctx, cancel := context.WithCancel(context.WithValue(ctx, operationKey{}, op))
	defer cancel()
	var watchdog *time.Timer
	op.mu.Lock()
	op.lastProgress, op.outage = time.Now(), ""
	watchdog = time.AfterFunc(limit, func() {
		op.mu.Lock()
		defer op.mu.Unlock()
		if left := limit - time.Since(op.lastProgress); left > 0 && ctx.Err() == nil {
			watchdog.Reset(left)
		} else {
			cancel()
		}
	})
	op.mu.Unlock()
	defer watchdog.Stop()
	err = try(ctx)
	return ctx.Err() != nil, err
}

// noteFailure returns the outage that failed the attempt, if any did, and when the operation was first held up.
func (op *operation) noteFailure(silent bool) (outage string, since time.Time) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.lastOutage = op.outage; silent {
		op.lastOutage = noAnswer
	}
	op.failingSince = cmp.Or(op.failingSince, op.lastProgress)
	return op.lastOutage, op.failingSince
}
