package python

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/frameloom/frameloom/media"
)

// setup is a process's first line of input.
type setup struct {
	Modules  [][2]string       `json:"modules"`
	File     string            `json:"file"`
	Name     string            `json:"name"`
	IsClass  bool              `json:"is_class"`
	Gives    string            `json:"gives"`
	Ports    []string          `json:"ports"`
	Options  map[string]option `json:"options"`
	Reserved []string          `json:"reserved"`
	Elements []media.Element   `json:"elements"`
	Results  int               `json:"results"`
}

// request is, like a reply, sent as two lengths, its JSON, and its objects as bytes.
type request struct {
	// Op is load or call or, for an instance of a class, also start, end or drop.
	Op       string  `json:"op"`
	Instance int64   `json:"instance,omitempty"`
	Info     *info   `json:"info,omitempty"`
	Frame    *array  `json:"frame,omitempty"`
	Planes   *planes `json:"planes,omitempty"`
	Tensors  []array `json:"tensors,omitempty"`
	Events   []event `json:"events,omitempty"`
	// Count is how many of the objects are the input's own. The rest are those of events.
	Count   int `json:"count,omitempty"`
	objects []byte
}

type reply struct {
	Error string
	// Mistake says that the error is no exception: the code does not fit the graph.
	Mistake bool
	Skip    bool
	Takes   map[string][]string
	Arrays  []array
	// Freed is the blocks of memory that Python has let go of.
	Freed   []int
	objects []byte
}

const largestReply = 256 << 20

var order = binary.LittleEndian

func (p *process) greet(s setup) error {
	for _, name := range modules {
		code, err := helper.ReadFile("helper/" + name + ".py")
		if err != nil {
			return err
		}
		s.Modules = append(s.Modules, [2]string{name, string(code)})
	}
	_ = p.requests.SetDeadline(time.Now().Add(loadLimit)) // pipes have deadlines
	if err := json.NewEncoder(p.requests).Encode(s); err != nil {
		return p.broken(err, loadLimit)
	}
	return nil
}

// exchange sends a request and waits for its reply, for ever if the limit is 0. After an error the process is of no more use.
func (p *process) exchange(r *request, limit time.Duration) (*reply, error) {
	head, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	var deadline time.Time
	if limit > 0 {
		deadline = time.Now().Add(limit)
	}
	_, _ = p.requests.SetDeadline(deadline), p.replies.SetDeadline(deadline)
	p.sent = order.AppendUint32(order.AppendUint32(p.sent[:0], uint32(len(head))), uint32(len(r.objects)))
	p.sent = append(append(p.sent, head...), r.objects...)
	if _, err := p.requests.Write(p.sent); err != nil {
		return nil, p.broken(err, limit)
	}
	if err := p.read(8); err != nil {
		return nil, p.broken(err, limit)
	}
	headSize := int(order.Uint32(p.arrived))
	size := headSize + int(order.Uint32(p.arrived[4:]))
	if size > largestReply {
		return nil, fmt.Errorf("a result is larger than the limit of %d bytes", largestReply)
	}
	if err := p.read(size); err != nil {
		return nil, p.broken(err, limit)
	}
	answer := &reply{objects: p.arrived[headSize:]}
	if headSize > 0 {
		if err := json.Unmarshal(p.arrived[:headSize], answer); err != nil {
			return nil, fmt.Errorf("reading Python's reply: %w", err)
		}
	}
	for _, at := range answer.Freed {
		p.memory.free(at)
	}
	return answer, nil
}

func (p *process) read(size int) error {
	p.arrived = slices.Grow(p.arrived[:0], size)[:size]
	_, err := io.ReadFull(p.reader, p.arrived)
	return err
}
