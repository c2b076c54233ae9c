#!/bin/sh
# Reads the cloud instead of OpenTofu's state, which lags during an apply and does not show what broke afterwards.
set -eu

if [ ! -d cloud ]; then
  echo null
  exit
fi

groups=
for group in cloud/*/; do
  [ -d "$group" ] || continue
  nodes=$(($(ls "$group" | wc -l)))
  groups="$groups${groups:+, }\"$(basename "$group")\": {\"ready\": $nodes, \"total\": $nodes}"
done
echo "{\"ready\": true, \"groups\": {$groups}}"
