#!/bin/sh
# Usage: conda-env.sh FILE PREFIX
# Makes PREFIX hold exactly the packages of the environment FILE, without root.
set -eu
file=$1 prefix=$2
tool=$("$(dirname "$0")/find-conda.sh")

echo "Installing the packages of $file into $prefix" >&2
rm -rf "$prefix"
mkdir -p "$(dirname "$prefix")"
PIP_ROOT_USER_ACTION=ignore PYTHONNOUSERSITE=1 "$tool" env create --yes --quiet --prefix "$prefix" --file "$file" >/dev/null
