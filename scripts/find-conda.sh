#!/bin/sh
# Prints the program that installs conda packages, or how to get one.
for tool in micromamba mamba conda; do
	command -v $tool && exit
done
# Where a shell function of that name wraps it, these hold the program itself.
for tool in "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
	[ -x "$tool" ] && echo "$tool" && exit
done
echo 'micromamba (or mamba or conda) is missing; install it with: "${SHELL}" <(curl -L micro.mamba.pm/install.sh)' >&2
exit 1
