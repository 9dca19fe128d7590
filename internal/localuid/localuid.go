// Package localuid makes the UIDs of local runs. A run that is killed cannot remove its working files, which
// lie in folders named by its UID. The UID therefore names the run's process, so that a later run can tell
// that it is dead.
//
// A UID is a UUID of version 8. Bytes 0 to 7 are random, bytes 8 to 10 hold the process id below the two
// bits of the variant, and the rest is a hash of those bytes and of the space in which the id has its
// meaning. Another layout must change formatLabel, so that neither takes the other's UIDs for its own.
package localuid

import (
	"crypto/sha256"
	"errors"
	"os"
	"syscall"

	"github.com/google/uuid"
)

const (
	formatLabel = "dagjob local run 1"
	hashStart   = 11
)

// New returns a UID for a run that lives as long as this process.
func New() string { return ofProcess(os.Getpid(), pidSpace()) }

func ofProcess(pid int, space string) string {
	id := uuid.New()
	id[6] = 0x80 | id[6]&0x0f
	// Process ids are below 2^22 on Linux and macOS.
	id[8], id[9], id[10] = 0x80|byte(pid>>16), byte(pid>>8), byte(pid)
	return withHash(id, space).String()
}

func withHash(id uuid.UUID, space string) uuid.UUID {
	hash := sha256.Sum256(append([]byte(formatLabel+space), id[:hashStart]...))
	copy(id[hashStart:], hash[:])
	return id
}

// IsDead reports whether a UID belongs to a local run that has certainly ended. That is known only of runs
// on this machine since its last boot, and in this container.
func IsDead(uid string) bool {
	id, err := uuid.Parse(uid)
	if err != nil || id.Version() != 8 {
		return false
	}
	space := pidSpace()
	pid := int(id[8]&0x3f)<<16 | int(id[9])<<8 | int(id[10])
	return space != "" && id == withHash(id, space) && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
