# A login that may read the clusters of every namespace, for `namespaces: "*"`. It allows no write, and no access to
# Secrets. It is the ServiceAccount "dogwatch" in the namespace "dogwatch".
#   kubectl apply --filename cluster-api-rbac-read-all.yaml
#
# To give the same rights to the service account of another namespace:
#   kubectl create clusterrolebinding dogwatch-read-all-NAMESPACE \
#     --clusterrole dogwatch-read-all --serviceaccount NAMESPACE:dogwatch
apiVersion: v1
kind: Namespace
metadata:
  name: dogwatch
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dogwatch
  namespace: dogwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dogwatch-read-all
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinesets, machinepools, machines]
    verbs: [list]
  # An attempt's log shows the Events of what holds it up. Without this rule, it has only their conditions.
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dogwatch-read-all
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: dogwatch-read-all
subjects:
  - kind: ServiceAccount
    name: dogwatch
    namespace: dogwatch
