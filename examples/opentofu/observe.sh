#!/bin/sh
# Reads the cloud instead of OpenTofu's state, which lags during an apply and does not show what broke afterwards.
set -eu

if [ ! -d cloud ]; then
  echo null
  exit
fi
cd cloud

groups=
for folder in */; do
  [ -d "$folder" ] || continue
  name=${folder%/}
  nodes=$(($(ls "$name" | wc -l)))
  facts="\"ready\": $nodes, \"total\": $nodes"
  if [ -f ".groups/$name" ]; then
    { read -r image; read -r settings; } <".groups/$name"
    current=$(($(grep -slFx -e "$image" -- "$name"/* | wc -l)))
    facts="$facts, \"upToDate\": $current, $settings"
  elif [ "$nodes" = 0 ]; then
    continue
  fi
  groups="$groups${groups:+, }\"$name\": {$facts}"
done

# The cluster runs the control plane's version once no node has another.
versions=
if [ -f .version ]; then
  wanted=$(cat .version)
  older=$(cut -f1 -- */* 2>/dev/null | grep -vFx -e "$wanted" | head -n 1)
  versions="\"version\": ${older:-$wanted}, \"desiredVersion\": $wanted, "
fi
printf '{"ready": true, %s"groups": {%s}}\n' "$versions" "$groups"
