#!/usr/bin/env bash
# Builds release 0.1.0 from this repository's history, for the upgrade test:
#
#   old-release.sh FOLDER IMAGE
#
# FOLDER gets the release's chart as chart/, and its image, named IMAGE, as image.tar.
# A FOLDER that is complete is left as it is, since the commit never changes.
set -euo pipefail

COMMIT=ad47d65d046fa25387a668eb7b43f5adbc77950d

die() { echo "old-release: $*" >&2; exit 1; }

(($# == 2)) || die "takes a folder and an image name"
mkdir -p "$1"
folder=$(cd "$1" && pwd) image=$2
[[ ! -f $folder/image.tar ]] || exit 0

cd "$(dirname "$0")/.."
git cat-file -e "$COMMIT" 2>/dev/null || die "this checkout lacks commit $COMMIT; in a shallow clone, run git fetch --unshallow"

# The source stays outside the checkout, where the Makefile's searches would find its tests.
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git archive "$COMMIT" | tar -x -C "$source"
make --no-print-directory -C "$source" image IMG="$image"
rm -rf "$folder/chart"
mv "$source/charts/dagjob" "$folder/chart"
mv "$source/dist/image.tar" "$folder/image.part"
mv "$folder/image.part" "$folder/image.tar"
