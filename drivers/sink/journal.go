package sink

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const format = 1

// journal is the hidden file that lists a folder's finished outputs, a JSON
// object a line. Holding it open also locks the folder against a second run.
type journal struct {
	path string

	mu   sync.Mutex
	file *os.File
	// records has the finished outputs, and for each whether its source was truncated.
	records map[record]bool
	// unfinished says that the last line is an output: the job that wrote it has not got to its end.
	unfinished bool
}

// line is a finished output or, with no name, the end of a run.
type line struct {
	record
	Truncated bool `json:"truncated,omitempty"`
}

// record has a file's size and time of change too, so that one that was edited or replaced does not pass as done.
type record struct {
	Format  int    `json:"format"`
	Name    string `json:"name,omitempty"`
	Recipe  string `json:"recipe,omitempty"`
	Size    int64  `json:"size,omitempty"`
	Changed int64  `json:"changed,omitempty"`
}

func newRecord(name, recipe string, info fs.FileInfo) record {
	// JSON cannot hold a name that is not UTF-8; this changes it as JSON would.
	return record{format, string([]rune(name)), recipe, info.Size(), info.ModTime().UnixNano()}
}

// load reads the journal, if there is one.
func (j *journal) load() error {
	if err := j.lock(0); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	j.records = map[record]bool{}
	for lines := bufio.NewReader(j.file); ; {
		text, err := lines.ReadBytes('\n')
		var l line
		if json.Unmarshal(text, &l) == nil { // a killed run may have left half a line
			j.records[l.record], j.unfinished = l.Truncated, l.Name != ""
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// open creates the journal if load found none.
func (j *journal) open() error { return j.lock(os.O_CREATE) }

func (j *journal) lock(flags int) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		return nil
	}
	file, err := os.OpenFile(j.path, os.O_RDWR|os.O_APPEND|flags, 0o666)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return errors.Join(errors.New("another run is writing into this folder"), file.Close())
	}
	j.file = file
	return nil
}

func (j *journal) add(l line) error {
	j.mu.Lock()
	j.unfinished = l.Name != ""
	j.mu.Unlock()
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	// The line end comes first, so that it also ends half a line.
	if _, err := j.file.Write(append([]byte("\n"), text...)); err != nil {
		return err
	}
	return j.file.Sync()
}

// close ends the job if the run got to its end, even one that had nothing to add.
func (j *journal) close(finished bool) (err error) {
	if j.file == nil {
		return nil
	}
	if finished && j.unfinished {
		err = j.add(line{record: record{Format: format}})
	}
	err, j.file = errors.Join(err, j.file.Close()), nil
	return err
}
