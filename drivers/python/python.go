// Package python has the unit that runs a function or a class of the user's, in processes of their own interpreter.
//
// A process gets its requests on one pipe and replies on another. Frames and tensors lie in
// memory that both sides map. The other side is the modules in helper/, which are sent to it as it starts.
package python

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
)

func init() {
	flowunit.Register[unit](flowunit.Spec{
		Name: "python", Concurrent: true, PerSource: true, Tuning: flowunit.Tuning{Waits: true},
		Help: "Runs a Python function, or a class with an instance for each stream, in as many processes as the node's concurrency. " +
			"Of its outputs, it has only the one that the option `gives` chooses. Other options become keyword arguments.",
	})
}

type unit struct {
	Frames  flowunit.In[*media.Frame]   `optional:"true"`
	Objects flowunit.In[*media.Objects] `optional:"true"`
	Tensors flowunit.In[*media.Tensors] `optional:"true"`
	Events  flowunit.In[*media.Events]  `optional:"true"`

	FramesOut  flowunit.Outs[*media.Frame]   `port:"frames"`
	ObjectsOut flowunit.Outs[*media.Objects] `port:"objects"`
	TensorsOut flowunit.Outs[*media.Tensors] `port:"tensors"`

	File     flowunit.Path `option:"file" required:"true" help:"The Python file."`
	Function string        `option:"function" help:"The function to call for each item."`
	Class    string        `option:"class" help:"In place of function: the class, whose method process is called for each item."`
	Gives    string        `option:"gives" default:"objects" oneof:"objects,frames,tensors,nothing" help:"What the code returns. With nothing, the node is a sink."`
	Python   interpreter   `option:"python" help:"The interpreter. The default is FRAMELOOM_PYTHON, else that of an active virtual environment, else python3."`
	Timeout  time.Duration `option:"timeout" default:"30s" min:"0" settings:"-" help:"How long a call may take before its process is restarted. 0 is for ever."`

	options map[string]option
	node    *flowunit.Node
	workers []*worker
	// idle holds a function's workers that are not in a call.
	idle      chan *worker
	instances atomic.Int64

	mu sync.Mutex
	// strikes counts, by source, the calls in a row that have cost a process.
	strikes map[string]int
}

// ownOptions cannot be the names of the user's parameters.
var ownOptions = []string{"file", "function", "class", "gives", "python", "timeout"}

// option is a keyword argument, which Python converts once it knows the parameter.
type option struct {
	Texts []flowunit.Text `json:"texts"`
	List  bool            `json:"list"`
}

func (u *unit) TakeOption(name string, texts []flowunit.Text, list bool) {
	if u.options == nil {
		u.options = map[string]option{}
	}
	u.options[name] = option{texts, list}
}

func (u *unit) Validate() error {
	if (u.Function == "") == (u.Class == "") {
		return errors.New("give either function or class, as in with: {file: tall.py, function: tall}")
	}
	return nil
}

func (u *unit) ChooseKind() flowunit.Kind {
	if u.Class != "" {
		return flowunit.Stream
	}
	return flowunit.Map
}

func (u *unit) PortNames(field string) []string {
	if field == u.Gives {
		return []string{field}
	}
	return []string{}
}

func (u *unit) connected() (ports []string) {
	for name, is := range map[string]bool{
		"frames": u.Frames.Connected(), "objects": u.Objects.Connected(), "tensors": u.Tensors.Connected(), "events": u.Events.Connected(),
	} {
		if is {
			ports = append(ports, name)
		}
	}
	return ports
}

func (u *unit) Open(node *flowunit.Node) error {
	if u.Gives == "objects" && !u.Frames.Connected() && !u.Objects.Connected() {
		return flowunit.Invalid(errors.New("objects need their picture's size: connect frames or objects too, or set gives to tensors or nothing"))
	}
	code, err := os.ReadFile(string(u.File))
	if err != nil {
		return flowunit.Invalid(fmt.Errorf("the Python file: %w", err))
	}
	node.Files.Reads(string(u.File))
	node.DependsOn(fmt.Sprintf("%x %#v", sha256.Sum256(code), u.options))

	count := max(1, node.Concurrency)
	u.node, u.idle, u.strikes = node, make(chan *worker, count), map[string]int{}
	if node.Tuning.Calls = count; u.Class != "" && count > 1 {
		node.Tuning.Calls = math.MaxInt // streams that wait for one process must not keep the others idle
	}
	for range count {
		u.workers = append(u.workers, &worker{unit: u})
		u.idle <- u.workers[len(u.workers)-1]
	}
	// A mistake is found, and what an import downloads is fetched, by one process alone.
	if err := u.workers[0].ready(); err != nil {
		return err
	}
	return each(u.workers[1:], (*worker).ready)
}

func (u *unit) Close() error {
	return each(u.workers, func(w *worker) error { w.close(); return nil })
}

// Process is a function's call, on any process.
func (u *unit) Process(item flowunit.Item) error {
	w := <-u.idle
	defer func() { u.idle <- w }()
	err := w.ready()
	if err == nil {
		err = u.call(w, item, 0)
	}
	return u.judge(item.Source().Name, w, err)
}

const mostStrikes = 3

// judge ends a stream that costs one process after another, which would hold up the rest.
func (u *unit) judge(source string, w *worker, err error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if w.process != nil {
		delete(u.strikes, source)
	} else if u.strikes[source]++; u.strikes[source] >= mostStrikes {
		return flowunit.Fatal(fmt.Errorf("%w; that is %d times in a row for this source", err, u.strikes[source]))
	}
	return err
}
