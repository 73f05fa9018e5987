package sink

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/media/cv"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[pictures](flowunit.Spec{
		Name: "pictures", PerSource: true, Kind: flowunit.Map, Concurrent: true,
		Help: "Writes each frame, upright, as a picture: door-000012.jpg for frame 12 of door.mp4, and door-000012_3.jpg for part 3 of that frame. " +
			"A camera's pictures have the time of arrival too: door-20260102T150405.000Z-000012.jpg.",
	})
}

type pictures struct {
	Frames flowunit.In[*media.Frame] `live:"drop,8"`

	Path      flowunit.Path `option:"path" required:"true" help:"A folder."`
	Format    string        `option:"format" default:"jpeg" oneof:"jpeg,png" help:"The kind of file."`
	Quality   int           `option:"quality" default:"90" min:"1" max:"100" help:"Of a JPEG: higher is better and larger."`
	Overwrite bool          `option:"overwrite" help:"Replace files that exist."`

	node  *flowunit.Node
	album *album
}

func (u *pictures) Validate() error {
	if u.Path == stdout {
		return errors.New("pictures cannot go to standard output; give a folder")
	}
	return validPath(u.Path)
}

func (u *pictures) Open(node *flowunit.Node) error {
	node.Tuning.Waits = node.Live
	u.node, u.album = node, newAlbum(string(u.Path), map[string]string{"jpeg": ".jpg", "png": ".png"}[u.Format])
	node.Files.WritesInto(string(u.Path))
	return nil
}

func (u *pictures) Plan(plan flowunit.Plan) ([]*stream.Stream, error) {
	if err := canMakeFolder(string(u.Path)); err != nil {
		return nil, cannotWrite(string(u.Path), err)
	}
	patterns, existing := u.album.plan(finite(plan))
	for _, path := range append(patterns, existing...) {
		if err := u.node.Files.Claim(u.node.Name, path); err != nil {
			return nil, err
		}
	}
	if len(existing) > 0 && !u.Overwrite {
		return nil, exists(existing[0])
	}
	return nil, nil
}

func (u *pictures) Process(item flowunit.Item) error {
	content, err := cv.Encode(u.Frames.Get(item), u.album.ending, u.Quality)
	if err != nil {
		return err
	}
	return failure(item.Source(), u.write(item, content))
}

func (u *pictures) write(item flowunit.Item, content []byte) error {
	suffix := u.album.suffix(item.Lineage(), item.Stamp().Frame)
	stem, listed := u.album.stems[item.Source()]
	if !listed {
		return cannotWrite(u.album.dir, stage(u.album.dir, content, func(part string) error {
			return dated(u.album.dir, Stem(item.Source()), item.Arrived(), func(path string) error { return renameUnlessTaken(part, path+suffix) })
		}))
	}
	path := filepath.Join(u.album.dir, stem+suffix)
	if u.album.isInput(path) {
		return fmt.Errorf("%s would replace an input; write somewhere else", path)
	}
	err := stage(filepath.Dir(path), content, func(part string) error {
		if u.Overwrite {
			return errors.Unwrap(os.Rename(part, path)) // without the hidden name
		}
		return renameUnlessTaken(part, path)
	})
	if !u.Overwrite && errors.Is(err, fs.ErrExist) {
		return exists(path)
	}
	return cannotWrite(path, err)
}

// stage puts content on disk under a hidden name in a folder, for publish to rename.
func stage(dir string, content []byte, publish func(part string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	part := filepath.Join(dir, ".frameloom-"+rand.Text()+partMark)
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(part)
	if _, err = file.Write(content); err == nil {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return publish(part)
}
