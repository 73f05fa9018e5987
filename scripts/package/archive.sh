#!/bin/sh
# Usage: archive.sh PACKAGE FOLDER
# Packs the folder PACKAGE as FOLDER/frameloom-VERSION.tar.gz, and prints that name.
set -eu
package=$1 folder=$2
read -r _ version <"$package/VERSION"
name=frameloom-$version
archive=$folder/$name.tar.gz
mkdir -p "$folder"
trap 'rm -f "$archive.part"' EXIT
trap 'exit 1' INT TERM
# Nothing of the builder's goes in: no user name, and the commit's time.
tar --create --gzip --file "$archive.part" --directory "$package" --transform "s,^\.,$name," --sort=name \
	--owner=0 --group=0 --numeric-owner --mtime="@$(git log -1 --format=%ct 2>/dev/null || date +%s)" .
mv "$archive.part" "$archive"
echo "$archive"
