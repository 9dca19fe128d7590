package process

import (
	"errors"
	"sync"
	"syscall"
	"time"
)

// family knows the commands whose exit status a task waits for. There is one, as waiting and
// adopting orphans belong to the whole process.
var family registry

type registry struct {
	// forking is shared from a fork until its pid is noted, so that whoever holds it alone sees
	// every command.
	forking sync.RWMutex
	ended   bool
	pids    sync.Map
}

func (r *registry) fork(program *Program, attr *syscall.ProcAttr) (int, error) {
	r.forking.RLock()
	defer r.forking.RUnlock()
	if r.ended {
		return 0, errors.New("the executor is exiting")
	}
	pid, err := syscall.ForkExec(program.path, program.argv, attr)
	if err == nil {
		r.pids.Store(pid, nil)
	}
	return pid, err
}

// bury follows the wait for a command. A group's id is not reused while it has members.
func (r *registry) bury(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL) // usually there is nobody left
	r.pids.Delete(pid)
}

// killWithGroup names the process too, as it may have moved to another group.
func killWithGroup(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	_ = syscall.Kill(pid, syscall.SIGKILL)
}

// ReapOrphans collects the adopted processes that have ended. Waiting for any child would steal
// exit codes, so it passes over commands, and over the children that libraries start, which stay
// in our own process group.
func ReapOrphans() {
	pids := children()
	family.forking.Lock()
	defer family.forking.Unlock()
	for _, pid := range pids {
		_, isCommand := family.pids.Load(pid)
		if group, err := syscall.Getpgid(pid); !isCommand && err == nil && group != syscall.Getpgrp() {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // it may well still run
		}
	}
}

// killPatience bounds the wait for a process that cannot be killed, such as one stuck on a dead mount.
const killPatience = 5 * time.Second

// KillAll ends every command and every adopted process, for good: nothing starts afterwards.
func KillAll() {
	family.forking.Lock()
	defer family.forking.Unlock()
	family.ended = true
	for pid := range family.pids.Range {
		killWithGroup(pid.(int))
	}
	// Each death hands us the next generation, and a list of children misses those that change
	// hands while it is read. Only wait can say that none is left.
	for deadline := time.Now().Add(killPatience); time.Now().Before(deadline); {
		switch pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.ECHILD):
			return
		case pid == 0:
			for _, child := range children() {
				_ = syscall.Kill(child, syscall.SIGKILL) // it may have ended meanwhile
			}
			time.Sleep(exitInterval)
		}
	}
}
