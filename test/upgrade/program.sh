#!/bin/sh
# The start and observe programs of a command core whose clusters live at the fake HTTP core, so that one script drives
# both types of core. The start program runs until its work is done, and so outlives an upgrade.
set -eu
job=$(cat)
field() { printf '%s' "$job" | sed -n "s/.*\"$1\":\"\{0,1\}\([^\",}]*\).*/\1/p"; }
cluster="$2/clusters/$(field id)"

# The fake core's 404 has no body.
observe() {
  facts=$(curl --silent --noproxy '*' "$cluster")
  facts=${facts:-null}
}

if [ "$1" = observe ]; then
  observe
  # A command core reports a failure through the start program's exit code.
  printf '%s' "$facts" | sed 's/,"failure":.*/}/'
  exit
fi

kind=$(field kind)
token=$(field token)
size=$(field default)
call() { curl --silent --noproxy '*' --request "$@" "$cluster/attempts/$token"; }
trap 'call DELETE; exit 130' INT
call PUT --data "$job"
while :; do
  observe
  case "$kind $facts" in
    *"\"token\":\"$token\""*) exit 1 ;;
    'delete null' | *"\"ready\":true,\"groups\":{\"default\":{\"ready\":$size,\"total\":$size}"*) exit 0 ;;
  esac
  sleep 1
done
