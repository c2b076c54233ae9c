#!/bin/sh
# Runs a Temporal worker, whose command is the arguments. The end of a container kills a command core's start programs,
# so after SIGTERM this script stops the worker, and then stays until the programs under the data folder have ended.
trap 'stopping=true; kill -TERM "$!"' TERM
"$@" &
wait "$!"
status=$?
[ "$stopping" ] || exit "$status"

# The signal has interrupted the first wait.
wait
while grep -aqs "/supervisor[.]js.$(pwd -P)/" /proc/[0-9]*/cmdline; do sleep 1; done
