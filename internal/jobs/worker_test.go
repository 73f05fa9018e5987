package jobs_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/frameloom/frameloom/internal/fixture"
	"github.com/frameloom/frameloom/internal/jobs"
	"github.com/frameloom/frameloom/internal/onnx/onnxtest"
)

func TestWorkerAndServerKilled(t *testing.T) {
	s := newSite(t, 3, "a.mp4", "b.mp4", "slow.mp4", "z.mp4")
	workers := []*process{s.worker("a"), s.worker("b"), s.worker("c")}
	batch := s.submit("graph.yaml", "clips", "-o", "out/")
	batch.says("3 of 4 files done")
	s.begins(1, workers...).signal(syscall.SIGKILL)
	s.begins(2)

	// The job outlasts the ack wait several times over, with an idle worker waiting for it.
	time.Sleep(3 * jobs.AckWait)
	s.tried("slow.mp4", 2)
	if _, early := s.results("out")["slow.jsonl"]; early {
		t.Error("there is a result before the file is done")
	}

	consumer, err := s.jetStream().Consumer(t.Context(), "frameloom-queue", "workers")
	s.must(err)
	s.Named(consumer.CachedInfo().Cluster.Leader).Kill()
	s.goOn()
	batch.ends(0, "4 of 4 files done")
	s.tried("slow.mp4", 2)
	s.asDetect(0, 4, "clips")
	s.cleared()
}

func TestJobOutlivesTheServers(t *testing.T) {
	s := newSite(t, 1, "slow.mp4")
	s.worker("a", "--jobs", "2")
	batch := s.submit("graph.yaml", "clips", "-o", "out/")
	s.begins(1)
	s.Servers[0].Kill()
	time.Sleep(jobs.AckWait + time.Second)
	s.must(s.Servers[0].Restart())
	time.Sleep(2 * jobs.AckWait)
	s.goOn()
	batch.ends(0, "crashes=0")
	s.tried("slow.mp4", 1)
	s.cleared()
}

func TestStoppedAndPausedWorkers(t *testing.T) {
	s := newSite(t, 1, "slow.mp4")
	batch := s.submit("graph.yaml", "clips", "-o", "out/")
	for try := 1; try <= 3; try++ {
		s.begins(try, s.worker("stopped")).signal(syscall.SIGTERM).ends(0)
	}
	paused := s.begins(4, s.worker("paused"))
	s.must(paused.Process.Signal(syscall.SIGSTOP))
	s.worker("last")
	s.begins(5)
	s.goOn() // both finish it
	s.must(paused.Process.Signal(syscall.SIGCONT))
	batch.ends(0, "(worker=last crashes=1)", "1 of 1 file done")
	s.asDetect(0, 1, "clips")
	s.cleared()
}

func TestCrashCostsOnlyItsFile(t *testing.T) {
	s := newSite(t, 1, "a.mp4", "crash.mp4", "z.mp4")
	worker := s.worker("a")
	args := []string{"graph.yaml", "clips", "-o", "out/"}
	s.submit(args...).ends(1, "2 of 3 files done, 1 set aside", "crash.mp4: set aside after 3 crashes (a: exit status 2, panic: the decoder broke;")
	s.submit(args...).ends(1, "2 of 3 files done (2 earlier), 1 set aside")
	s.tried("crash.mp4", 3)
	s.submit(append(args, "--retry")...).ends(1, "1 set aside")
	s.tried("crash.mp4", 6)
	s.asDetect(0, 2, "clips/a.mp4", "clips/z.mp4")
	s.cleared()
	worker.signal(syscall.SIGTERM).ends(0)
}

func TestFileKillsThreeWorkers(t *testing.T) {
	s := newSite(t, 1, "deadly.mp4", "slow.mp4")
	batch := s.submit("graph.yaml", "clips", "-o", "out/")
	// Each worker has room for both files, and the innocent one ends only when it is alone.
	s.worker("w1", "--jobs", "2").ends(-1)
	for n := 2; !batch.over(); n++ {
		worker, seen := s.worker(fmt.Sprint("w", n), "--jobs", "2"), len(began(s.home, "slow.mp4"))
		s.until("the worker or the batch to end", func() bool {
			if len(began(s.home, "slow.mp4")) > seen {
				if time.Sleep(jobs.AckWait); !worker.over() {
					s.goOn()
				}
			}
			return worker.over() || batch.over()
		})
	}
	batch.ends(1, "1 of 2 files done, 1 set aside", "set aside after 3 crashes (w1: the worker was lost; w2: the worker was lost; w3: the worker was lost)")
	s.tried("deadly.mp4", 3)
	s.tried("slow.mp4", 2)
	s.asDetect(0, 1, "clips/slow.mp4")
}

func TestOnlyWhatTheOperatorAllows(t *testing.T) {
	s := newSite(t, 1, "a.mp4")
	s.write("private/a.mp4", s.clip)
	s.write("private/names.txt", []byte("marker\n"))
	s.must(syscall.Symlink("../private/a.mp4", s.dir+"/clips/link.mp4"))
	s.write("env.yaml", []byte(strings.Replace(graph, "{unit: detect}", `{unit: detect, with: {classes: "${env.SECRET}"}}`, 1)))
	worker := s.start(s.home, "serve", "--nats", s.URL, "--listen", ":0", "--files", s.dir+"/clips")
	worker.says("taking jobs")
	_, err := s.jetStream().Publish(t.Context(), "_frameloom.jobs.queue.x", []byte("no job"))
	s.must(err)
	worker.says("is no job")

	const outside = "no such file under the folder of --files"
	for args, says := range map[string]string{
		"private/a.mp4":                            outside,
		"clips/link.mp4":                           outside,
		"clips/a.mp4 --labels private/names.txt":   outside,
		"clips/a.mp4 --model clips/../graph.yaml":  outside,
		"clips/a.mp4 --model hf:someone/something": "may not download it",
		"graph.yaml clips/a.mp4":                   `may not use the unit "mishap"`,
	} {
		s.submit(slices.Concat(strings.Fields(args), []string{"-o", "out/"})...).ends(1, says)
	}
	s.submit("env.yaml", "clips/a.mp4", "-o", "out/").ends(2, "may not read a worker's environment")
	if got := s.results("out"); len(got) > 0 {
		t.Errorf("there are results: %q", got)
	}
	s.cleared()
}

func TestAStreamForEventsIsNotInTheWay(t *testing.T) {
	s := newSite(t, 1, "a.mp4")
	events, err := s.jetStream().CreateStream(t.Context(), jetstream.StreamConfig{Name: "events", Subjects: []string{"frameloom.>"}})
	s.must(err)
	s.worker("a").says("taking jobs")
	s.submit("clips", "-o", "out/").ends(0, "1 of 1 file done")
	if info, err := events.Info(t.Context()); err != nil || info.State.Msgs > 0 {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestAGraphThatNamesNoModelGetsTheSubmittersDefault(t *testing.T) {
	s := newSite(t, 1, "a.mp4")
	s.worker("a")
	s.write("clips/other.onnx", fixture.Read(t, onnxtest.RedCells{Side: 224}.Build().Save(t)))
	s.submit("graph.yaml", "clips/a.mp4", "-o", "usual/").ends(0)
	s.env = append(s.env, "FRAMELOOM_MODEL=clips/other.onnx")
	s.submit("graph.yaml", "clips/a.mp4", "-o", "out/").ends(0)
	if s.asDetect(0, 1, "clips/a.mp4"); s.results("out")["a.jsonl"] == s.results("usual")["a.jsonl"] {
		t.Error("both models give the same")
	}
}
