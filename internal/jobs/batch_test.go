package jobs_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestResultsAreDetects(t *testing.T) {
	s := newSite(t, 1, "a.mp4", "a.mov", "día 2/${b}, [1].mp4", "not\xffutf8.mp4")
	s.write("clips/text.mp4", []byte("this is no video"))
	s.write("clips/cut.mp4", s.clip[:len(s.clip)-200])
	s.worker("a", "--jobs", "2")
	args := []string{"clips", "--classes", "car", "--fps", "5", "--track"}
	first := s.submit(append(args, "-o", "out/")...).ends(1, "4 of 6 files done, 2 failed", "clips/text.mp4: ", "clips/cut.mp4: ")
	if count := strings.Count(first.log.String(), "text.mp4: "); count != 1 {
		t.Errorf("the bad file is told %d times", count)
	}
	s.asDetect(1, 5, args...)
	s.cleared()

	s.must(os.Remove(s.dir + "/clips/text.mp4"))
	s.submit(append(args, "-o", "out")...).ends(0, "5 of 5 files done (5 earlier)", "truncated")
	s.submit("clips/a.mp4", "clips/a.mov", "-o", "out/").ends(1, "not as the result of this input with these settings")
	s.submit("clips/a.mp4", "clips/a.mov", "-o", "out/", "--overwrite").ends(0, "2 of 2 files done\n")
	if lines := strings.Count(s.results("out")["a.mp4.jsonl"], "\n"); lines != 10 {
		t.Errorf("the new result has %d lines", lines)
	}
}

func TestInterruptedAndCancelled(t *testing.T) {
	s := newSite(t, 1, "a.mp4", "slow.mp4")
	s.submit("graph.yaml", "clips/a.mp4", "-o", "other/").signalOnce("0 of 1 file done", syscall.SIGKILL)
	s.submit("graph.yaml", "clips/a.mp4", "-o", "other/", "--cancel").ends(0, "took back 1 job")

	s.worker("a", "--jobs", "2")
	args := []string{"graph.yaml", "clips", "-o", "out/"}
	first := s.submit(args...)
	first.says(`1 of 2 files done, 1 running: "slow.mp4"`)
	s.submit(args...).ends(1, "another run is writing into this folder")
	first.signal(syscall.SIGINT).ends(130, "the workers go on")
	s.submit(args...).signalOnce(`(1 earlier), 1 running`, syscall.SIGKILL)
	s.goOn()
	s.submit(args...).ends(0, "2 of 2 files done (1 earlier)")
	s.tried("a.mp4", 1)
	s.tried("slow.mp4", 1)
	s.asDetect(0, 2, "clips")
	s.cleared()
}

func TestGraphFileAndLostQueue(t *testing.T) {
	s := newSite(t, 1, "a.mp4")
	example := fixture.Root() + "/examples/track.yaml"
	batch := s.submit(example, "clips", "--set", "classes=car", "-o", "out/")
	batch.says("0 of 1 file done")
	for _, name := range []string{"frameloom-queue", "KV_frameloom-jobs"} {
		s.must(s.jetStream().DeleteStream(t.Context(), name))
	}
	s.worker("a")
	batch.ends(0, "1 of 1 file done")
	s.start(s.dir, "run", example, "--set", "source=clips", "--set", "classes=car", "--set", "output=want/").ends(0)
	if got, want := s.results("out")["a.csv"], s.results("want")["a.csv"]; got != want || !strings.Contains(got, ",car,") {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A result of many chunks, which is not text.
func TestVideoAsTheResult(t *testing.T) {
	s := newSite(t, 1)
	fixture.FFmpeg(t, s.dir+"/clips/noise.mkv", "-f", "lavfi", "-i", "color=gray:416x234:10,noise=alls=100:allf=t", "-frames:v", "30", "-preset", "ultrafast")
	s.write("video.yaml", []byte("nodes: {in: {unit: video_source}, decode: {unit: decode}, out: {unit: video_file, with: {crf: 1}}}\nedges: [in -> decode -> out]"))
	s.worker("a")
	s.submit("video.yaml", "clips", "-o", "out/").ends(0)
	frames := fixture.Output(t, "ffprobe", "-v", "error", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0", s.dir+"/out/noise.mp4")
	if size := len(s.results("out")["noise.mp4"]); strings.TrimSpace(string(frames)) != "30" || size < 1<<20 {
		t.Errorf("the result has %s frames in %d bytes", frames, size)
	}
	s.cleared()
}

func (p *process) signalOnce(says string, signal syscall.Signal) {
	p.site.Helper()
	p.says(says)
	p.signal(signal)
}

func TestWrongCommands(t *testing.T) {
	s := newSite(t, 1, "a.mp4")
	s.write("two.yaml", []byte(strings.Replace(graph, "edges: [", "  more: {unit: csv}\nedges: [find -> more, ", 1)))
	for says, args := range map[string]string{
		"give a folder":               "clips",
		"only files":                  "loop:clips/a.mp4 -o out/",
		"is for the built-in graph":   "graph.yaml clips --conf 0.5 -o out/",
		"one file for one file":       "two.yaml clips -o out/",
		"must be at most 1":           "clips --conf 2 -o out/",
		"give at least one source":    "graph.yaml -o out/",
		"cannot be given with --set ": "graph.yaml clips --set source=x -o out/",
	} {
		s.submit(strings.Fields(args)...).ends(2, says)
	}
	s.submit("missing.mp4", "-o", "out/").ends(1, "missing.mp4: no such file")
	s.start(s.dir, "serve", "--jobs", "2").ends(2, "give --nats and --files too")
}
