# The permissions of the cluster-api core. Apply them to the namespace that the core's config names:
#   kubectl apply --namespace NAMESPACE --filename cluster-api-rbac.yaml
#
# For each further namespace in `namespaces`, apply this file there too, and add the first service account:
#   kubectl create rolebinding dogwatch-shared --namespace OTHER --role dogwatch --serviceaccount NAMESPACE:dogwatch
#
# For `namespaces: "*"`, also grant the ClusterRole that cluster-api-rbac-read-all.yaml describes. Dogwatch then
# watches every namespace, and can change clusters only in the namespaces in which it has this Role.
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
  # A group outside a topology is scaled or changed by a patch of its own object, and removed by a delete.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments]
    verbs: [list, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinepools]
    verbs: [list, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets]
    verbs: [list]
  # A restart deletes the Machines that never joined.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [list, delete]
  # An attempt's log shows the Events of what holds it up. Without this rule, it has only their conditions.
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
  # `dogwatch check` reads this template if `controlPlaneReplicas` is even, because that needs an external etcd.
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanetemplates]
    verbs: [get]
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
