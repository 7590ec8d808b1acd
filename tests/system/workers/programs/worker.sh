#!/bin/sh
# A command of `muster work` that acts out its job's body. See ../README.md.

note() { echo "$1 $name $$" >>"$WORKER_FOLDER/notes"; }
await_gate() { until [ -e "$WORKER_FOLDER/open-$name-$act" ]; do sleep 0.1; done; }

read -r name acts
for act in $acts; do
  case $act in
    hold) trap 'note stopped; exit 0' TERM ;;
    hang | block) trap '' TERM ;;
  esac
  note "$act"
  case $act in
    raise)
      printf '%s\n' 'disk on fire' 'cannot save' 'order failed' >&2
      exit 1
      ;;
    segfault) kill -s SEGV $$ ;;
    *) await_gate ;;
  esac
done
note end
printf %s "$WORKER_NAME"
