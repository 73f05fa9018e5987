package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	// niceness leaves a job the processor time that cameras do not want.
	niceness = 10
	// hung is how long a job may read nothing of its file. It allows for a model's download, and for building an engine.
	hung = 30 * time.Minute
)

// child is a process of this program that runs jobs, so that a crash costs a worker nothing but that job.
type child struct {
	process *exec.Cmd
	scratch string
	orders  *json.Encoder
	// reports is closed when the process has ended.
	reports chan report

	mu   sync.Mutex
	said []byte // the start of its standard error, since the job began
}

func startChild(ctx context.Context, s setup) (c *child, err error) {
	// The link leads to this very program, also once its file has been replaced.
	c = &child{process: exec.Command("/proc/self/exe", ChildCommand), reports: make(chan report)}
	reports, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p := c.process
	p.Args[0], p.Stderr, p.ExtraFiles, p.WaitDelay, p.SysProcAttr = os.Args[0], c, []*os.File{theirs}, time.Second, &syscall.SysProcAttr{Setpgid: true}
	orders, err := p.StdinPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		return nil, errors.Join(err, reports.Close())
	}
	_ = theirs.Close() // or the child's end would not be seen
	go func() {
		defer close(c.reports)
		defer reports.Close()
		for lines := json.NewDecoder(reports); ; {
			var r report
			if lines.Decode(&r) != nil {
				return
			}
			c.reports <- r
		}
	}()
	// Both are courtesies to the cameras, which a system may refuse. The group has all of its threads.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, p.Process.Pid, niceness)
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", p.Process.Pid), []byte("1000"), 0)

	if c.scratch, err = os.MkdirTemp("", "frameloom-job-"); err == nil {
		s.Scratch, c.orders = c.scratch, json.NewEncoder(orders)
		_, err = c.ask(ctx, s, func(report) bool { return true })
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *child) Write(text []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.said = append(c.said, text[:min(len(text), longestText/4-len(c.said))]...)
	return len(text), nil
}

// ask sends an order, and returns the report that is final. After an error the child is of no more use.
func (c *child) ask(ctx context.Context, order any, final func(report) bool) (report, error) {
	c.mu.Lock()
	c.said = nil
	c.mu.Unlock()
	_ = c.orders.Encode(order) // if it has ended, its reports say so
	for {
		select {
		case r, alive := <-c.reports:
			if !alive {
				c.close()
				first, _, _ := strings.Cut(strings.TrimSpace(string(c.said)), "\n")
				return r, errors.New(strings.TrimSuffix(fmt.Sprintf("%s, %s", c.process.ProcessState, first), ", "))
			}
			if final(r) {
				return r, nil
			}
		case <-time.After(hung):
			return report{}, fmt.Errorf("it made no progress for %s", hung)
		case <-ctx.Done():
			return report{}, context.Cause(ctx)
		}
	}
}

// idle reports whether the child is there to take a job.
func (c *child) idle() bool {
	select {
	case <-c.reports:
		return false
	default:
		return true
	}
}

// close ends the process, with any that it has started.
func (c *child) close() {
	if c.process.ProcessState == nil {
		_ = syscall.Kill(-c.process.Process.Pid, syscall.SIGKILL) // it may have ended
		for range c.reports {
		}
		_, _ = c.process.Wait(), os.RemoveAll(c.scratch)
	}
}
