#!/bin/sh
# Usage: install.sh PREFIX (PACKAGE | --remove)
# Copies the folder PACKAGE to PREFIX/lib/frameloom, and links the program and its completions into PREFIX.
# It replaces and removes only what it has installed.
set -eu
umask 022
prefix=${1:?PREFIX is empty} package=$2
case $prefix in \~ | \~/*) prefix=$HOME${prefix#\~} ;; esac # not every shell expands PREFIX=~/x
prefix=$(realpath -ms -- "$prefix")
home=$prefix/lib/frameloom
links="bin/frameloom share/bash-completion/completions/frameloom share/zsh/site-functions/_frameloom share/fish/vendor_completions.d/frameloom.fish"

ours() { [ -L "$prefix/$1" ] && [ "$(realpath -m "$prefix/$1")" = "$(realpath -m "$home/$1")" ]; }
refuse() {
	echo "$1 was not put there by make install, so nothing is changed; move it, or name another PREFIX" >&2
	exit 1
}
[ ! -e "$home" ] || [ -e "$home/.installed" ] || refuse "$home"

if [ "$package" = --remove ]; then
	[ -e "$home" ] || { echo "Frameloom is not installed in $prefix" >&2 && exit; }
	for link in $links; do
		if ours "$link"; then rm "$prefix/$link"; fi
	done
	rm -rf "$home"
	echo "Removed Frameloom from $prefix; cameras, settings and models are kept" >&2
	exit
fi

for link in $links; do
	[ ! -e "$prefix/$link" ] || ours "$link" || refuse "$prefix/$link"
	mkdir -p "$(dirname "$prefix/$link")"
done
mkdir -p "$prefix/lib"
# An earlier installation stays until this one is whole, and a running program's files are never written over.
work=$(mktemp -d "$home.XXXXXX")
trap '[ -e "$home" ] || [ ! -e "$work/old" ] || mv "$work/old" "$home"; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
cp -R "$package" "$work/new"
touch "$work/new/.installed"
[ ! -e "$home" ] || mv "$home" "$work/old"
mv "$work/new" "$home"
for link in $links; do
	ln -sfnr "$home/$link" "$prefix/$link"
done
echo "Installed $prefix/bin/frameloom" >&2
case :$PATH: in *:"$prefix/bin":*) ;; *) echo "$prefix/bin is not on your PATH" >&2 ;; esac
