#!/bin/sh
# What the scripts that ../shell.py writes are made of. They set $folder and $queue.
# shellcheck disable=SC2154
set -e
tab=$(printf '\t')

note() { echo "$*" >>"$folder/notes"; }
start() { note start "$TASK_WORKER"; }
log() { echo "$1" >&2; }
quietly() { "$@" >/dev/null; }
when() { [ "$TASK_CODE" != "$1" ] || "$2"; }
draw() { read -r word </proc/sys/kernel/random/uuid && echo "$word"; }
lacks() { log "a script has no $1" && exit 1; }

# Puts what a block prints into $words, on one line.
gather() {
  words=$("$1")
  # shellcheck disable=SC2086
  set -- $words
  words=$*
}

note_words() {
  gather "$2"
  note "$1${words:+ $words}"
  echo "$words"
}

hold() {
  note at "$1"
  until [ -e "$folder/open-$1" ]; do sleep 0.1; done
  # A script outlives its killed worker by a moment, in which it must not go on.
  [ ! -e "$folder/killed-$TASK_WORKER" ]
}

fail() {
  [ "$(grep -cxF "failed $1" "$folder/notes")" -lt "$2" ] || return 0
  note failed "$1"
  log "$1"
  exit 1
}

all() (
  outputs=$(mktemp -d "$folder/branches-XXXXXX")
  branches=
  for branch; do
    "$branch" >"$outputs/$branch" &
    branches="$branches $!"
  done
  status=0
  for branch in $branches; do wait "$branch" || status=$?; done
  [ $status = 0 ] || exit $status
  cd "$outputs" && cat "$@"
)

# The block runs in a shell of its own, since `set -e` is off on the left of `||`.
try() {
  sh "$0" "$2" || {
    [ $? != 75 ] || exit 75
    note caught "$1"
    "$3"
  }
}

# A value is a JSON string, as in the other languages.
action() {
  note ran "$1"
  note key "$MUSTER_IDEMPOTENCY_KEY"
  gather "$2"
  printf '"%s"' "$words"
}

unquote() {
  set -- "${1#\"}"
  echo "${1%\"}"
}

step() {
  name=$1 short_name=$2 block=$3
  shift 3
  value=$(muster step "$name" "$@" -- sh "$0" action "$short_name" "$block")
  unquote "$value"
}

await() {
  payload=$(muster await "$@")
  echo "$payload"
}

first() {
  line=$(muster first "$@")
  IFS=$tab read -r kind name payload <<END
$line
END
  case $kind in
    signal) echo "$name:$payload" ;;
    child) echo "child:$name" ;;
    *) echo "$kind" ;;
  esac
}

loop() (
  loop=$1
  shift
  turns=$#
  turn=$(muster checkpoint "$loop" --otherwise 0)
  shift "$turn"
  for turn_block; do
    "$turn_block" >/dev/null
    turn=$((turn + 1))
    muster checkpoint "$loop" "$turn" --progress "$turn of $turns"
  done
)

# The lines have a name, an id, a status and a result.
children() {
  printf '%s\n' "$1" |
    awk -F '\t' 'NF { gsub(/\\n/, " ", $4); sub(/^ +/, "", $4); print $1 ":" ($3 == "succeeded" ? $4 : $3) }'
}

join() {
  lines=$(muster join "$@")
  children "$lines"
}

map() {
  items=$1
  shift
  lines=$(printf '%s' "$items" | muster map "$@")
  children "$lines"
}

value() {
  value=$(muster show --queue "$queue" --name "$1" --step "$2")
  unquote "$value"
}
