#!/bin/sh
# Usage: conda-env.sh FILE PREFIX
# Makes PREFIX hold exactly the packages of the environment FILE, without root.
# Built programs depend on PREFIX, so it is left alone if FILE says what it said, and put back if installing fails.
set -eu
file=$1 prefix=$2
mkdir -p "$(dirname "$prefix")"
exec 9>"$prefix.lock"
flock 9
if cmp -s "$file" "$prefix/.installed.yml"; then
	exit 0
fi
tool=$("$(dirname "$0")/find-conda.sh")

echo "Installing the packages of $file into $prefix" >&2
rm -rf "$prefix.old"
if [ -d "$prefix" ]; then
	mv "$prefix" "$prefix.old"
	trap 'rm -rf "$prefix" && mv "$prefix.old" "$prefix"' EXIT
	trap 'exit 1' INT TERM
fi
PIP_ROOT_USER_ACTION=ignore PYTHONNOUSERSITE=1 "$tool" env create --yes --quiet --prefix "$prefix" --file "$file" >/dev/null
trap - EXIT
rm -rf "$prefix.old"
cp "$file" "$prefix/.installed.yml"
