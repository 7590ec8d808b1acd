# What the examples' run scripts share: each tells a story in a folder of its own.
# shellcheck shell=bash

# shellcheck source=scripts/lib/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"

heading() { printf '\n==> %s\n' "$1"; }

# Prints a command as a person would type it, and then runs it.
show() {
  local word typed=$ output
  for word; do
    [[ $word != *' '* ]] || word=${word@Q}
    typed+=" $word"
  done
  echo "$typed"
  output=$("$@")
  [[ -z $output ]] || echo "$output"
}

# set_stage FOLDER [TARGET…] builds, unless MUSTER_BUILD_DIR names a build, and puts the programs on
# the PATH. It then makes and enters FOLDER, or if that is empty one that goes when the script ends.
set_stage() {
  kept=$1
  shift
  build=$(realpath -m -- "${MUSTER_BUILD_DIR:-$root/build}")
  if [[ -z ${MUSTER_BUILD_DIR-} ]]; then
    "$root/scripts/build"
    (($# == 0)) || compile "$build" "$@"
  fi
  # Settings for a real cluster, such as a token or nodes to join, must not reach this one.
  unset "${!MUSTER_@}"
  PATH=$build/bin:$PATH

  [[ -z $kept ]] || mkdir -- "$kept"
  folder=$(realpath -- "${kept:-$(mktemp -d)}")
  trap clean_up EXIT
  cd -- "$folder" || exit
}

clean_up() {
  jobs -pr | xargs --no-run-if-empty kill -KILL 2>/dev/null || true
  wait 2>/dev/null
  [[ $kept ]] || rm -rf -- "$folder"
}
