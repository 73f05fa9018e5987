package cameratest

import (
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

// process is a program that ends with its test, or with the test binary.
type process struct {
	command *exec.Cmd
	ended   chan struct{}
}

func start(t testing.TB, log *fixture.Log, dir, program string, args ...string) *process {
	t.Helper()
	p := &process{command: exec.Command(program, args...), ended: make(chan struct{})}
	p.command.Dir, p.command.Stdout, p.command.Stderr = dir, log, log
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// The signal comes when the thread that started the program ends, so that thread is kept.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.ended)
		err := p.command.Start()
		if started <- err; err == nil {
			_ = p.command.Wait()
		}
	}()
	if err := <-started; err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

// Stop kills the program, if it still runs, and waits for it.
func (p *process) Stop() {
	_ = p.command.Process.Kill()
	<-p.ended
}

// Freeze suspends the program. Its connections stay open and silent.
func (p *process) Freeze() { _ = p.command.Process.Signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (p *process) Thaw() { _ = p.command.Process.Signal(syscall.SIGCONT) }

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}
