package process

import (
	"errors"
	"sync"
	"syscall"
	"time"
)

// started lists the commands whose exit status a task waits for. It is global because children and adopted
// orphans belong to the whole process.
var started registry

type registry struct {
	// forking is read-locked from a fork until its pid is stored. Whoever holds the write lock therefore
	// sees every command.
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

// unregister kills the process group of a command whose exit status has been collected. That is safe
// because the id of a group is not reused while the group has members.
func (r *registry) unregister(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL) // The group is usually empty.
	r.pids.Delete(pid)
}

// killWithGroup kills a process and the group that it was started in, which it may have left.
func killWithGroup(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	_ = syscall.Kill(pid, syscall.SIGKILL)
}

// ReapOrphans collects the adopted processes that have ended. Waiting for any child would steal
// exit codes, so it passes over commands, and over the children that libraries start, which stay
// in our own process group.
func ReapOrphans() {
	pids := children()
	started.forking.Lock()
	defer started.forking.Unlock()
	for _, pid := range pids {
		_, isCommand := started.pids.Load(pid)
		if group, err := syscall.Getpgid(pid); !isCommand && err == nil && group != syscall.Getpgrp() {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // The process may still be running.
		}
	}
}

// killTimeout bounds the wait for a process that cannot be killed, such as one stuck on a dead mount.
const killTimeout = 5 * time.Second

// KillAll ends every command and every adopted process, for good: nothing starts afterwards.
func KillAll() {
	started.forking.Lock()
	defer started.forking.Unlock()
	started.ended = true
	for pid := range started.pids.Range {
		killWithGroup(pid.(int))
	}
	// When a process dies, its children become ours, and a listing can miss those that change parent while
	// it is read. Only wait can say for certain that no child is left.
	for deadline := time.Now().Add(killTimeout); time.Now().Before(deadline); {
		switch pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.ECHILD):
			return
		case pid == 0:
			for _, child := range children() {
				_ = syscall.Kill(child, syscall.SIGKILL) // The process may have exited already.
			}
			time.Sleep(exitInterval)
		}
	}
}
