#!/bin/sh
# A durable shell script: it packs a folder, waits for a person's approval, and publishes the pack.
#
#   muster work releases -- examples/release.sh /srv/downloads &
#   id=$(muster add releases "$PWD/docs")
#   muster signal "$id" approval yes
#
# Kill the worker or the server at any point. The script starts again from its first line, and each
# step that has been recorded prints its old output in place of running.

# A command that must wait exits with 75. With -e that ends the script, and frees the worker.
set -eu
downloads=$1
folder=$(cat)
name=$(basename -- "$folder")

# What would differ from run to run is a step, so that every run sees the same.
version=$(muster step version -- date -u +%Y%m%d-%H%M%S)
pack=$downloads/.$MUSTER_JOB_ID.tar.gz

# A step that is cut off runs again, so each is safe to repeat.
muster step pack --attempts 3 --backoff 1s:1m -- tar -czf "$pack" -C "$folder" .
checksum=$(muster step checksum -- sha256sum "$pack")

muster progress "packed $name-$version"
answer=$(muster await approval --within 2d --otherwise no)
if [ "$answer" != yes ]; then
  muster step discard -- rm -f -- "$pack"
  echo "not approved"
  exit
fi

muster sleep last-chance 1s # Time to `muster cancel`; a real one might be an hour.
muster step publish -- cp -- "$pack" "$downloads/$name-$version.tar.gz"
muster step tidy -- rm -f -- "$pack"
echo "${checksum%% *}  $name-$version.tar.gz"
