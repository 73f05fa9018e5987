package python

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
)

// Module is the source of the module frameloom, which has the types that a unit in Python sees.
//
//go:embed helper/frameloom.py
var Module string

//go:embed helper/*.py
var helper embed.FS

// modules come after those that they import.
var modules = []string{"frameloom", "frameloom_objects", "frameloom_memory", "frameloom_load", "frameloom_worker"}

// unfit begins the line in which bootstrap says why it cannot go on. That becomes an error, and so is not logged too.
const unfit = "unfit for Frameloom: "

// bootstrap reads the modules from its first line of input. Any Python can parse it, and it imports nothing from the current folder.
const bootstrap = `import sys
sys.path[:] = filter(None, sys.path)
if sys.version_info < (3, 9): sys.exit("` + unfit + `this is Python %d.%d, but a unit needs 3.9 or later" % sys.version_info[:2])
try: import numpy.typing
except ImportError as e: sys.exit("` + unfit + `NumPy 1.21 or later is needed (%s); install it with: %s -m pip install numpy" % (str(e).strip().splitlines()[-1], sys.executable))
import json, types
requests = open(3, "rb")
setup = json.loads(requests.readline())
for name, code in setup.pop("modules"):
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(code, "<%s>" % name, "exec"), vars(module))
module.serve(requests, setup)`

// interpreter is a path, or a name to look for on PATH.
type interpreter string

func (i interpreter) Locate(dir string) string {
	if !strings.Contains(string(i), "/") {
		return string(i)
	}
	return flowunit.Path(i).Locate(dir)
}

func (i interpreter) find() (string, error) {
	name, origin := "python3", "the default; name another with FRAMELOOM_PYTHON or the option python"
	if i != "" {
		name, origin = string(i), "from the option python"
	} else if given := os.Getenv("FRAMELOOM_PYTHON"); given != "" {
		name, origin = given, "from FRAMELOOM_PYTHON"
	} else if active := os.Getenv("VIRTUAL_ENV"); active != "" {
		name, origin = filepath.Join(active, "bin", "python"), "from VIRTUAL_ENV"
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot run the Python interpreter %s (%s): %w", name, origin, errors.Unwrap(err))
	}
	return path, nil
}

// environment gives each library one thread, unless the user has said otherwise: of two values, the later wins.
func environment() []string {
	return append([]string{
		"OMP_NUM_THREADS=1", "OPENCV_FOR_THREADS_NUM=1", // OpenBLAS, MKL, NumExpr and PyTorch follow the first
		"PYTHONUNBUFFERED=1", "PYTHONIOENCODING=utf-8:backslashreplace",
	}, os.Environ()...)
}
