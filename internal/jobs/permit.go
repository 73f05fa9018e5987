package jobs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/frameloom/frameloom/drivers/inference"
	"github.com/frameloom/frameloom/drivers/video"
	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/graphs"
	"github.com/frameloom/frameloom/internal/modelstore"
	"github.com/frameloom/frameloom/internal/service"
)

// harmless are the units that run no code of the graph's, reach no network and write nothing. A new unit is refused until it is listed.
var harmless = strings.Fields(`
	attach blur classify crop crops decode decode_picture detect detect_boxes detect_input draw embed filter gate infer linger look
	repeat resize rotate rules sample segment stitch switch tiles tint to_tensor track`)

// Permit is what a worker's operator lets jobs do. Whoever can write to NATS can write a job, so nothing in one is trusted.
type Permit struct {
	// Files is the folder that may be read.
	Files string
	// Allowed are units besides the harmless ones, and models and other files besides the built-in ones and those under Files.
	Allowed []string
}

// file returns the real path of a job's file.
func (p Permit) file(j *job) (string, error) {
	path, err := service.FileUnder(p.Files, string(j.Path))
	if err != nil {
		return "", err
	}
	if _, _, camera := video.Address(path).Camera(); camera {
		return "", errors.New("its path reads as a camera's address")
	}
	if info, err := os.Stat(path); err != nil || info.Size() != j.Size {
		return "", errors.New("the file has changed since it was submitted, or is another one on this worker")
	}
	return path, nil
}

// plan checks a recipe, and wires it to paths and a folder of this worker's choice.
func (p Permit) plan(r Recipe, paths []string, name, folder string) (*graphs.Plan, error) {
	g, err := graphs.Parse("", []byte(r.Graph))
	if err != nil {
		return nil, err
	}
	g.Dir = r.Dir
	for _, node := range g.Nodes {
		if unit := node.Unit; unit != sourceUnit && endings[unit] == "" && !slices.Contains(harmless, unit) && !slices.Contains(p.Allowed, unit) {
			return nil, fmt.Errorf("node %s: jobs may not use the unit %q, unless the worker is started with --job-allow %[2]s", node.Name, unit)
		}
	}
	plan, err := wire(g, r.Set, paths, name, folder)
	if err != nil {
		return nil, err
	}
	return plan, r.locate(plan, p.find)
}

func (p Permit) find(value flowunit.Locator, path string) (string, error) {
	_, model := value.(inference.Ref)
	named := model && !modelstore.IsFile(path)
	for _, allowed := range p.Allowed {
		if named && path == allowed {
			return path, nil
		}
		if whole, err := filepath.Abs(allowed); err == nil && modelstore.IsFile(allowed) && filepath.Clean(path) == whole {
			return whole, nil
		}
	}
	switch {
	case named && strings.Contains(path, ":"):
		return "", errors.New("jobs may not download it, unless the worker names it with --job-allow")
	case named:
		return path, nil // built in, or an error
	}
	found, err := service.FileUnder(p.Files, path)
	if err != nil {
		return "", fmt.Errorf("%w, and the worker does not name it with --job-allow", err)
	}
	return found, nil
}
