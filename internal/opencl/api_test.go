package opencl_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/frameloom/frameloom/internal/fixture"
)

func TestDeclarationsAreThoseOfTheHeaders(t *testing.T) {
	include := filepath.Join(fixture.Root(), ".native", "devices", "include")
	if _, err := os.Stat(filepath.Join(include, "CL", "cl.h")); err != nil {
		fixture.Missing(t, "the OpenCL headers (make test installs them)")
	}
	source := fixture.Write(t, filepath.Join(t.TempDir(), "check.c"), `
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include "api.h"
#define CONSTANT(name, value) _Static_assert(CL_##name == value, #name);
#define FUNCTION(result, name, parameters, arguments) _Static_assert(__builtin_types_compatible_p(__typeof__(cl##name), __typeof__(fl##name)), #name);
FL_CONSTANTS(CONSTANT)
FL_ERRORS(CONSTANT)
FL_FUNCTIONS(FUNCTION)
`)
	fixture.Output(t, "cc", "-fsyntax-only", "-I.", "-I"+include, source)
}
