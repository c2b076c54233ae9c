#!/bin/sh
# Writes the kubeconfig mgmt.yaml for the ServiceAccount "dogwatch" of $NAMESPACE, at kubectl's current cluster.
# It writes nothing unless it has got a token.
set -eu
umask 077

admin() { kubectl config view --minify --flatten --output "jsonpath={.clusters[0].cluster.$1}"; }
mgmt() { kubectl --kubeconfig mgmt.yaml config "$@" >/dev/null; }

token=$(kubectl create token dogwatch --namespace "${NAMESPACE:?must name the namespace of the ServiceAccount}" --duration 720h)
server=$(admin server)
authority=$(admin certificate-authority-data)

mgmt set-cluster mgmt --server "$server"
if [ -n "$authority" ]; then mgmt set clusters.mgmt.certificate-authority-data "$authority"; fi
mgmt set-credentials dogwatch --token "$token"
mgmt set-context mgmt --cluster mgmt --user dogwatch
mgmt use-context mgmt
echo "Wrote mgmt.yaml for the ServiceAccount $NAMESPACE/dogwatch."
