// Package natstest runs real NATS servers with JetStream on loopback, for tests and benchmarks.
//
// Each server is a process, so that killing it is real: the program that imports this package is run again, and becomes one.
package natstest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const variable = "FRAMELOOM_NATSTEST_SERVER"

func init() {
	if path := os.Getenv(variable); path != "" {
		fmt.Fprintln(os.Stderr, serve(path))
		os.Exit(1)
	}
}

// serve says "ready" once streams can be made, and returns when its parent has gone.
func serve(path string) error {
	options, err := server.ProcessConfigFile(path)
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	go func() {
		for !s.ReadyForConnections(time.Second) || s.JetStreamIsClustered() &&
			(!s.JetStreamIsCurrent() || s.JetStreamIsLeader() && len(s.JetStreamClusterPeers()) < len(options.Routes)) {
			time.Sleep(20 * time.Millisecond)
		}
		fmt.Println("ready")
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// Cluster is one server, or several that are joined.
type Cluster struct {
	// URL has those of all servers, parted by commas.
	URL     string
	Servers []*Server
}

// Server is one process of a cluster. Name is what JetStream calls it, as in a stream's leader.
type Server struct {
	Name, URL string

	config  string
	process *exec.Cmd
	said    io.Reader
}

// Start runs size servers until the test ends. More is further text for each one's configuration file, such as a tls block.
func Start(t testing.TB, size int, more string) *Cluster {
	t.Helper()
	c, err := Launch(t.TempDir(), size, more)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Launch is Start for a program that is no test. The servers keep their files in dir.
func Launch(dir string, size int, more string) (*Cluster, error) {
	addresses, err := freeAddresses(2 * size)
	if err != nil {
		return nil, err
	}
	c, routes := &Cluster{}, addresses[size:]
	c.URL = "nats://" + strings.Join(addresses[:size], ",nats://")
	for i, address := range addresses[:size] {
		s := &Server{Name: fmt.Sprint("n", i), URL: "nats://" + address}
		s.config = filepath.Join(dir, s.Name+".conf")
		text := fmt.Sprintf("server_name: %s\nlisten: %q\nlog_file: %q\njetstream {store_dir: %q}\n%s\n",
			s.Name, address, s.config+".log", filepath.Join(dir, s.Name), more)
		if size > 1 {
			text += fmt.Sprintf("cluster {name: test, listen: %q, routes: [\"nats://%s\"]}\n", routes[i], strings.Join(routes, `", "nats://`))
		}
		c.Servers = append(c.Servers, s)
		err = errors.Join(err, os.WriteFile(s.config, []byte(text), 0o600), s.begin())
	}
	for _, s := range c.Servers {
		if err == nil {
			err = s.await()
		}
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// freeAddresses keeps below the ports that the kernel hands out, one of which a server's call to its peer could take first.
func freeAddresses(count int) (addresses []string, _ error) {
	for tries := 0; len(addresses) < count; tries++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+rand.N(20000)))
		if err != nil && tries < 100 {
			continue
		} else if err != nil {
			return nil, err
		}
		defer listener.Close() // only at the end, so that all differ
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// Named returns the server of a name, or nil.
func (c *Cluster) Named(name string) *Server {
	for _, s := range c.Servers {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Close kills all servers.
func (c *Cluster) Close() {
	for _, s := range c.Servers {
		s.Kill()
	}
}

// Kill ends a server with no warning to its peers, who take 4 to 9 s to replace it where it led.
func (s *Server) Kill() {
	if s.process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait() // it says that it was killed
		s.process = nil
	}
}

// Restart starts a killed server on its old port and files, and waits until it has caught up.
func (s *Server) Restart() error {
	if err := s.begin(); err != nil {
		return err
	}
	return s.await()
}

func (s *Server) begin() error {
	self, noSelf := os.Executable()
	process := exec.Command(self)
	process.Env, process.Stderr = append(os.Environ(), variable+"="+s.config), os.Stderr
	_, noInput := process.StdinPipe()
	said, noOutput := process.StdoutPipe()
	if err := errors.Join(noSelf, noInput, noOutput, process.Start()); err != nil {
		return err
	}
	s.process, s.said = process, said
	return nil
}

func (s *Server) await() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	process := s.process.Process
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	if _, err := fmt.Fscanln(s.said, new(string)); err != nil {
		log, _ := os.ReadFile(s.config + ".log") // there may be none
		return fmt.Errorf("the NATS server %s did not get ready: %w\n%s", s.Name, err, log)
	}
	return nil
}
