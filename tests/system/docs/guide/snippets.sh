#!/bin/sh
# The shell of docs/tasks.md. Usage: snippets.sh watch, or under `muster work` with no argument.
# The test makes the programs that it calls.

set -e
case ${1:-$MUSTER_QUEUE} in
  orders)
    set -e
    order=$(cat)
    muster undo charge refunds "$MUSTER_JOB_ID/$MUSTER_ROUND/charge"
    payment=$(muster step charge --attempts 5 -- ./charge "$order")
    answer=$(muster await approval --within 3d --otherwise no)
    [ "$answer" = yes ] || { muster cancel "$MUSTER_JOB_ID"; exit; }
    muster step ship -- ./ship "$order" "$payment"
    ;;
  payments)
    muster step card --attempts 3 --backoff 100ms:1m -- ./pay-by-card ||
      muster step invoice -- ./send-invoice
    ;;
  releases)
    muster step sign -- ./sign & sign=$!
    muster step scan -- ./scan
    wait $sign
    ;;
  gates)
    gate=$(muster first gate --signal approve --signal abort --within 3d)
    [ "$(echo "$gate" | cut -f2)" = approve ] || muster cancel "$MUSTER_JOB_ID"
    ;;
  watch)
    request='{"pages": 1, "patience": 3600}'
    muster add agents "$request" --name report
    muster signal --queue agents --name report approve --dedup click-1
    muster logs --queue agents --name report --follow --stream reply
    muster show --queue agents --name report --step turn-1/think
    ;;
esac
