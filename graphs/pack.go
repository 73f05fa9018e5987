package graphs

import (
	"encoding/json"
	"errors"
	"path/filepath"
)

// packed is what a plan was made of, as text.
type packed struct {
	Name, Graph string
	Set         Set          `json:",omitempty"`
	Files       []packedFile `json:",omitempty"`
}

// packedFile is a graph file that a node stands for. Nodes find it by Path, or by Beside from the main graph's folder.
type packedFile struct{ Path, Beside, Graph string }

// Pack returns the plan's graph, the values of its parameters, and the graph files that its nodes stand for, for [Unpack]
// on another machine. Other files, such as models, are left behind, and ${env.NAME} is not filled in.
func (p *Plan) Pack() ([]byte, error) {
	g := p.origins.graph
	all := packed{Graph: g.YAML(), Set: p.origins.set}
	if g.pos.File != "" {
		all.Name = filepath.Base(g.pos.File)
	}
	for _, path := range p.Files[1:] {
		beside, _ := filepath.Rel(filepath.Clean(g.Dir), path) // it fails for a path that did not start there
		all.Files = append(all.Files, packedFile{path, beside, p.origins.files[path].YAML()})
	}
	return json.Marshal(all)
}

// Unpack checks what [Plan.Pack] gave, with this process's units and environment. Relative paths start at dir.
func Unpack(data []byte, dir string) (*Plan, error) {
	var all packed
	if json.Unmarshal(data, &all) != nil { // its error might quote a password
		return nil, errors.New("this is not a packed graph")
	}
	c := newChecker(false)
	c.camera = map[string]string{} // as for a camera's values, no file is read
	for _, file := range all.Files {
		for _, path := range []string{file.Path, filepath.Join(dir, file.Beside)} {
			g, err := Parse(path, []byte(file.Graph))
			if err != nil {
				return nil, err
			}
			c.files[path], g.Dir = g, filepath.Dir(path)
		}
	}
	g, err := Parse(all.Name, []byte(all.Graph))
	if err != nil {
		return nil, err
	}
	g.Dir = dir
	return c.check(g, all.Set)
}
