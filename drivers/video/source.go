// Package video has the units that read and decode video and pictures: video_source, decode and decode_picture.
package video

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/ffmpeg"
	"github.com/frameloom/frameloom/internal/patherr"
	"github.com/frameloom/frameloom/internal/textfile"
	"github.com/frameloom/frameloom/media"
	"github.com/frameloom/frameloom/stream"
)

func init() {
	flowunit.Register[source](flowunit.Spec{
		Name: "video_source", Kind: flowunit.Source, Concurrent: true,
		Help: "Reads the compressed video of files, pictures and cameras, one stream each.",
	})
}

type source struct {
	Packets flowunit.Out[*media.Packet]

	URL    []Address `option:"url" settings:"-" help:"Files, folders, patterns such as clips/**/*.mp4, - for standard input, or cameras as URL or NAME=URL. A served graph needs none."`
	Name   string    `option:"name" help:"For a single file: what results call it, in place of its path."`
	AtOnce int       `option:"at_once" min:"0" max:"1024" help:"Files open at once. 0 opens as many as fill the cores."`

	Username  string        `option:"username" settings:"-" help:"For cameras whose URL has none."`
	Password  string        `option:"password" settings:"-" help:"As it is, without percent-encoding. Give it as ${env.NAME}."`
	Transport string        `option:"transport" default:"tcp" oneof:"tcp,udp" help:"Of RTSP."`
	Trust     flowunit.Path `option:"trust" help:"A PEM file with the cameras' own certificates or their authority's, to trust instead of the system's."`

	node   *flowunit.Node
	frames *prometheus.CounterVec
	files  []flowunit.Path
	path   string // of the file that Name stands for
	listed []*Camera
	// unreadable has the streams that stand for an error of the search.
	unreadable map[*stream.Stream]error
}

func (s *source) Validate() error {
	if slices.Contains(s.URL, "") {
		return errors.New("url is empty")
	}
	_, _, err := s.cameras("")
	return err
}

func (s *source) Open(node *flowunit.Node) (err error) {
	if s.node = node; len(s.URL) == 0 && !node.Tuning.Endless {
		return flowunit.Invalid(errors.New("url is empty"))
	}
	if err := s.openCameras(); err != nil {
		return err
	}
	pipes := 0
	for _, path := range s.files {
		if info, err := os.Stat(pathToOpen(string(path))); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			pipes++
		}
	}
	// One program may feed several pipes, and block on any that is not being read.
	node.Tuning.Live = len(s.listed) > 0 || node.Tuning.Endless
	node.Tuning.Waits, node.Tuning.Streams = pipes > 0 || node.Tuning.Live, s.AtOnce
	if s.AtOnce == 0 && pipes > node.Workers {
		node.Tuning.Streams = pipes + 1
	}
	s.frames, err = node.Counter("source_frames_total", "Frames that the source has read.", "source")
	return err
}

// openCameras connects to the cameras that the graph lists. The engine holds them, so that a graph which replaces this one finds them open.
func (s *source) openCameras() (err error) {
	var trust []byte
	if s.Trust != "" {
		if trust, err = textfile.Read(string(s.Trust), 1<<20); err != nil {
			return err
		}
	}
	var specs []CameraSpec
	if specs, s.files, err = s.cameras(string(trust)); err != nil {
		return flowunit.Invalid(err)
	}
	type key struct {
		node string
		spec CameraSpec
	}
	for _, spec := range specs {
		if file, ok := spec.File(); ok {
			if _, err := os.Stat(file); err != nil {
				return fmt.Errorf("%s: %w", file, patherr.Cause(err))
			}
			s.node.Files.Reads(file)
		}
		c, _ := flowunit.Share(s.node, key{s.node.Name, spec}, func() (*Camera, error) { return OpenCamera(spec, s.node.Log), nil })
		s.listed = append(s.listed, c)
	}
	return nil
}

func pathToOpen(name string) string {
	if name == stdin {
		return "/dev/stdin"
	}
	return name
}

// List expands files, folders and patterns into streams, as video_source does. Those in unreadable stand for an error of the search.
// Of the node it needs Closing, Files and Log.
func List(node *flowunit.Node, paths []flowunit.Path) (streams []*stream.Stream, unreadable map[*stream.Stream]error) {
	unreadable = map[*stream.Stream]error{}
	for _, f := range search(node.Closing, paths, node.Files, node.Log) {
		meta := &media.Source{Path: f.name, Folder: f.folder}
		if f.name == stdin {
			meta.Path = ""
		}
		st := &stream.Stream{Name: f.name, Meta: meta}
		node.Files.Reads(pathToOpen(f.name))
		if streams = append(streams, st); f.err != nil {
			unreadable[st] = f.err
		}
	}
	return streams, unreadable
}

func (s *source) List() (streams []*stream.Stream, err error) {
	streams, s.unreadable = List(s.node, s.files)
	found := streams
	for _, st := range found {
		st.Meta.(*media.Source).Peers = min(len(found), max(s.node.Workers, s.AtOnce))
	}
	if s.Name != "" {
		if len(found) != 1 {
			return nil, flowunit.Invalid(fmt.Errorf("name is for one file, and there are %d", len(found)))
		}
		s.path, found[0].Name = found[0].Name, s.Name
	}
	for _, c := range s.listed {
		if slices.ContainsFunc(found, func(file *stream.Stream) bool { return file.Name == c.spec.Name }) {
			return nil, flowunit.Invalid(fmt.Errorf("a camera and a file are both called %q", c.spec.Name))
		}
		streams = append(streams, c.Stream())
	}
	return streams, nil
}

func (s *source) Start(st *stream.Stream) (flowunit.Processor, error) {
	if err := s.unreadable[st]; err != nil {
		return nil, err
	}
	if c := CameraOf(st); c != nil {
		if !s.node.Tuning.Live {
			return nil, errors.New("a camera can be added only to a source that is served")
		}
		return s.read(c)
	}
	path := st.Name
	if s.Name != "" && st.Name == s.Name {
		path = s.path
	}
	r := &reader{source: s, frames: s.frames.WithLabelValues(s.node.Name)}
	if err := r.open(s.node.Closing, path); err != nil {
		_ = r.Close()
		return nil, r.explain(err)
	}
	if meta, ok := st.Meta.(*media.Source); ok {
		meta.Duration, meta.FrameRate = r.demuxer.Duration, r.demuxer.FrameRate
	}
	return r, nil
}

type reader struct {
	source  *source
	frames  prometheus.Counter
	pipe    *os.File
	demuxer *ffmpeg.Demuxer
	ended   bool
}

func (r *reader) open(ctx context.Context, name string) error {
	info, err := os.Stat(pathToOpen(name))
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular() && info.Size() == 0:
		return errors.New("the file is empty")
	case info.Mode().IsRegular():
		r.demuxer, err = ffmpeg.OpenFile(pathToOpen(name))
		return err
	}
	file := os.Stdin
	if name != stdin {
		// Without the flag, opening a named pipe would wait for its writer, past any stop.
		if file, err = os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err != nil {
			return err
		}
		r.pipe = file
	}
	r.demuxer, err = ffmpeg.OpenPipe(ctx, file)
	return err
}

// explain leaves out the path, which the stream's name gives, and sees a stop for what it is.
func (r *reader) explain(err error) error {
	if stopped := r.source.node.Closing.Err(); stopped != nil {
		return stopped
	}
	return patherr.Cause(err)
}

func (r *reader) Process(item flowunit.Item) error {
	if r.ended {
		return io.EOF
	}
	packet, err := r.demuxer.Read()
	switch {
	case err == nil:
		r.frames.Inc()
		r.source.Packets.Put(item, packet)
		return nil
	case r.source.node.Closing.Err() != nil: // a pipe that is stopped seems to end
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, media.ErrTruncated):
		r.ended = true
		return err
	}
	return flowunit.Fatal(r.explain(err))
}

func (r *reader) Close() error {
	if r.demuxer != nil {
		r.demuxer.Close()
	}
	if r.pipe != nil {
		return r.pipe.Close()
	}
	return nil
}
