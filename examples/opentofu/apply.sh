#!/bin/sh
# Runs in the cluster's work folder, where the state stays from one operation to the next.
set -eu

cat >job.json
# A real provider would read its nodes from the cloud itself.
(cd cloud && ls -d -- */*) >nodes.txt 2>/dev/null || true

cp "$(dirname "$0")/main.tf" .
tofu init -input=false -no-color
# main.tf refuses an adopted cluster that the state does not know.
tofu state list >resources.txt 2>/dev/null || true
exec tofu apply -auto-approve -input=false -no-color
