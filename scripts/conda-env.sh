#!/bin/sh
# Usage: conda-env.sh FILE PREFIX
# Makes PREFIX hold exactly the packages of the environment FILE, without root.
set -eu
file=$1 prefix=$2

for tool in micromamba mamba conda ""; do
	[ -n "$tool" ] && command -v "$tool" >/dev/null && break
done
if [ -z "$tool" ]; then
	echo 'micromamba (or mamba or conda) is missing; install it with: "${SHELL}" <(curl -L micro.mamba.pm/install.sh)' >&2
	exit 1
fi

echo "Installing the packages of $file into $prefix" >&2
rm -rf "$prefix"
mkdir -p "$(dirname "$prefix")"
PIP_ROOT_USER_ACTION=ignore PYTHONNOUSERSITE=1 "$tool" env create --yes --quiet --prefix "$prefix" --file "$file" >/dev/null
