# The permissions of a cluster-api core with `readOnly: true`. They allow no write, and no access to Secrets.
#   kubectl apply --namespace NAMESPACE --filename cluster-api-rbac-read-only.yaml
#
# For each further namespace in `namespaces`, apply this file there too, and add the first service account:
#   kubectl create rolebinding dogwatch-read-only-shared --namespace OTHER \
#     --role dogwatch-read-only --serviceaccount NAMESPACE:dogwatch
#
# For `namespaces: "*"`, use cluster-api-rbac-read-all.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dogwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dogwatch-read-only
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
kind: RoleBinding
metadata:
  name: dogwatch-read-only
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dogwatch-read-only
subjects:
  - kind: ServiceAccount
    name: dogwatch
