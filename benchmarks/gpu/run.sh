#!/bin/sh
# Checks and times every GPU with the programs beside this script, which `make test-gpu` puts in bin/gpu/.
# That folder can be copied to another machine. CUDA needs NVRTC there: the system's, FRAMELOOM_NVRTC, or PyTorch's.
# PYTHON names a Python that has PyTorch. Arguments go to the benchmark.
set -eu
here=$(dirname "$0") python=${PYTHON:-python3}

status=0
"$here/bench" -list || status=$?
if [ "$status" = 3 ]; then
	echo "Nothing was checked or timed. Copy $here to a machine with a GPU, and run its run.sh there."
	exit 0
fi

torch=$("$python" -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])' 2>/dev/null) || torch=
if [ -n "$torch" ]; then
	for library in "$torch"/../nvidia/*/lib/libnvrtc.so.1[23]; do
		[ ! -e "$library" ] || export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$(dirname "$library")"
	done
fi

"$here/suite" -test.v -test.timeout 10m || status=$?
figures=$(mktemp)
trap 'rm -f "$figures"' EXIT
"$here/bench" -json "$figures" "$@" || status=$?
if [ -n "$torch" ]; then
	"$python" "$here/gpu_torch.py" "$figures" || status=$?
else
	echo "PyTorch was not timed: $python does not have it (pip install torch, or set PYTHON)."
fi
exit "$status"
