# The minimum permissions of the cluster-api core. Apply them to the namespace that the core's config names:
#   kubectl apply --namespace NAMESPACE --filename cluster-api-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dogwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dogwatch
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusterclasses]
    verbs: [get]
  # A group of a Cluster that has no ClusterClass is scaled by a patch.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments]
    verbs: [list, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinepools]
    verbs: [list, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets]
    verbs: [list]
  # A restart deletes the worker Machines that never joined.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [list, delete]
  # This Lease holds the spent attempt tokens of clusters that have no Cluster object.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [dogwatch-spent-tokens]
    verbs: [get, create, update]
  # Kubeconfigs. RBAC cannot match a name's suffix, so this covers every Secret in the namespace.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dogwatch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dogwatch
subjects:
  - kind: ServiceAccount
    name: dogwatch
