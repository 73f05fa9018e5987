package python

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/frameloom/frameloom/flowunit"
)

// process is a running interpreter. One goroutine uses it at a time.
type process struct {
	command           *exec.Cmd
	requests, replies *os.File
	// Closing lifeline, as the kernel does however this program ends, kills the process and those that it has started.
	// That needs its other end to be open somewhere, so anchor is kept here too.
	lifeline, anchor *os.File
	reader           *bufio.Reader
	memory           *memory
	output           *output
	done             chan struct{}

	// takes is the inputs that the user's code has parameters for, and nil until that is loaded.
	takes         []string
	sent, arrived []byte
	objects       []byte
}

func start(node *flowunit.Node, python interpreter, file string) (_ *process, err error) {
	path, err := python.find()
	if err != nil {
		return nil, err
	}
	p := &process{output: &output{log: node.Log, node: node.Name}, done: make(chan struct{})}
	var theirs [3]*os.File // with the anchor, its descriptors 3 to 6
	defer func() {
		for _, f := range theirs {
			f.Close()
		}
		if err != nil {
			p.release()
			err = fmt.Errorf("starting %s: %w", path, err)
		}
	}()
	var failures [4]error
	theirs[0], p.requests, failures[0] = os.Pipe()
	p.replies, theirs[1], failures[1] = os.Pipe()
	p.memory, theirs[2], failures[2] = newMemory(node.Host)
	p.anchor, p.lifeline, failures[3] = os.Pipe()
	if err := errors.Join(failures[:]...); err != nil {
		return nil, err
	}
	p.reader = bufio.NewReaderSize(p.replies, 64<<10)

	p.command = exec.CommandContext(node.Context, path, "-c", bootstrap, file) // the last is for ps
	p.command.Env, p.command.ExtraFiles = environment(), append(theirs[:], p.anchor)
	p.command.Stdout, p.command.Stderr, p.command.WaitDelay = p.output, p.output, 500*time.Millisecond
	p.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a terminal's Ctrl-C is for the program, which still has work for it
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait() // death reads the status
		p.lifeline.Close()
		p.output.flush()
		close(p.done)
	}()
	if err := killOnClose(p.anchor, p.command.Process.Pid); err != nil {
		p.stop(0)
		return nil, err
	}
	return p, nil
}

// killOnClose has the kernel kill a process group when a pipe loses its writer. Unlike a thread
// that watches, it works while Python is stuck; unlike Pdeathsig, it reaches the children.
func killOnClose(reader *os.File, group int) error {
	for _, step := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(reader.Fd(), step[0], step[1]); err != nil {
			return err
		}
	}
	return nil
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// await gives the process some time to end, and then kills it.
func (p *process) await(patience time.Duration) {
	select {
	case <-p.done:
	case <-time.After(patience):
		p.lifeline.Close()
		_ = p.command.Process.Kill() // it may have just ended
		<-p.done
	}
}

// death says how a process has ended.
func (p *process) death() error {
	if p.takes == nil && p.output.last != "" {
		return fmt.Errorf("%s ended (%s): %s", p.command.Path, p.command.ProcessState, p.output.last)
	}
	return fmt.Errorf("the Python process ended (%s)", p.command.ProcessState)
}

// broken ends a process whose pipe has failed, and says why that was.
func (p *process) broken(err error, limit time.Duration) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = p.command.Process.Signal(syscall.SIGUSR1) // it prints where it hangs, and ends
		p.await(time.Second)
		return fmt.Errorf("no answer within the timeout of %s, so the Python process was ended", limit)
	}
	p.await(time.Second)
	return p.death()
}

func (p *process) stop(patience time.Duration) {
	p.requests.Close()
	p.await(patience)
	p.release()
}

func (p *process) release() {
	p.requests.Close()
	p.replies.Close()
	p.lifeline.Close()
	p.anchor.Close()
	p.memory.close()
}
