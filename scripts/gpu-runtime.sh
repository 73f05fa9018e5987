#!/bin/sh
# Usage: gpu-runtime.sh LIBS PREFIX [--tensorrt | --remove]
# Installs ONNX Runtime's GPU build and NVIDIA's libraries into PREFIX, and links them into the
# environment LIBS, where built programs look. They then use it in place of the CPU build.
set -eu
usage() {
	echo "Usage: $0 LIBS PREFIX [--tensorrt | --remove]" >&2
	exit 2
}
[ $# -eq 2 ] || [ $# -eq 3 ] || usage
case ${3:-} in '' | --tensorrt | --remove) ;; *) usage ;; esac
libs=$(realpath "$1") prefix=$(realpath -m "$2") option=${3:-}
if [ -e "$prefix" ] && [ ! -e "$prefix/.gpu-runtime" ]; then
	echo "$prefix was not made by this script, so it is left alone; name another folder" >&2
	exit 1
fi
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9

remove() {
	find "$libs/lib" -maxdepth 1 -type l -lname "$prefix/*" -delete
	rm -rf "$prefix"
}
if [ "$option" = --remove ]; then
	remove
	echo "The GPU runtime is removed; programs use the CPU build again." >&2
	exit 0
fi

python=$libs/bin/python
version=$("$python" -I -c 'import importlib.metadata as m; print(m.version("onnxruntime"))')
set -- "onnxruntime-gpu[cuda,cudnn]==$version"
if [ "$option" = --tensorrt ]; then
	# This package fetches its libraries from NVIDIA's own index.
	set -- "$@" 'tensorrt-cu13-libs>=10,<11'
fi
echo "Installing $* into $prefix; that takes some gigabytes, under NVIDIA's licences" >&2
# An earlier installation stays until this one is whole.
new=$(mktemp -d "$prefix.XXXXXX")
trap 'rm -rf "$new"' EXIT
trap 'exit 1' INT TERM
PIP_ROOT_USER_ACTION=ignore "$python" -I -m pip install --quiet --no-compile --no-warn-conflicts --target "$new" "$@"
touch "$new/.gpu-runtime"
chmod 755 "$new"
remove
mv "$new" "$prefix"

capi=$prefix/onnxruntime/capi
for library in "$capi"/libonnxruntime_providers_*.so "$prefix"/nvidia/*/lib/lib*.so* "$prefix"/tensorrt_libs/lib*.so*; do
	if [ -e "$library" ] && [ ! -e "$libs/lib/${library##*/}" ]; then
		ln -sf "$library" "$libs/lib/"
	fi
done
ln -sf "$capi/libonnxruntime.so.$version" "$libs/lib/libonnxruntime-gpu.so"
echo "Done. It needs NVIDIA's driver 580 or later; 'frameloom devices' lists the GPUs." >&2
