package browsertest

import (
	"syscall"
	"testing"

	"github.com/frameloom/frameloom/internal/natsconn/natstest"
)

func TestAWorkersPageShowsTheWholeFleet(t *testing.T) {
	here, there, url := newService(t), newService(t), natstest.Start(t, 1, "").URL
	here.graph, there.graph = []string{"--nats", url, "--name", "here"}, []string{"--nats", url, "--name", markup}
	there.start()
	there.put("door", there.redCar())
	p := openTab(t, here.start())
	p.holds(`tile("door").querySelector(".worker").textContent === %s && tile("door").querySelector(".about").textContent === "car ×1"`, markup)
	p.holds(`$$("#workers li").length === 2 && $("#workers").textContent.includes(%s) && !$("img[src=x]")`, markup)
	p.holds(`$("#events").textContent.includes("door was added") && $("#graph-title").textContent === "Graph on here"`)
	must(t, there.process.Process.Signal(syscall.SIGSTOP))
	p.holds(`$("#workers [data-kind=silent]") && tile("door").textContent.includes("its worker does not answer")`)
	p.shoot("fleet")
}
