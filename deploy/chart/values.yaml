# docs/operating/kubernetes.md explains these values, with examples.

image:
  # Required. No image is published, so build the Dockerfile and push the image to your own registry.
  repository: ''
  # The default is the chart's appVersion. To pin a digest, write TAG@sha256:DIGEST.
  tag: ''
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

temporal:
  # Required, as HOST:PORT.
  address: ''
  # The namespace must exist.
  namespace: default

# Required. The text of Dogwatch's config file, as in --set-file config=dogwatch.yaml. It is text because Helm would
# sort a mapping, and the first core is the default.
config: ''
# Further files beside the config, as NAME: TEXT. They are executable, so they can be a command core's programs.
files: {}

# These three apply to every pod. `api` and `worker` have the same keys, for their own pods.
# Variables, as NAME: TEXT.
env: {}
# Variables from Secrets, as NAME: { name: SECRET, key: KEY }.
secretEnv: {}
# Names of Secrets. Each key is mounted as the file /secrets/SECRET/KEY.
secretFiles: []

api:
  replicas: 2
  # Keeps the API on this tag while the Temporal workers are upgraded.
  imageTag: ''
  # Serves a config that has neither tokens nor oidc. Anyone who reaches the API can then delete every cluster.
  allowAnonymous: false
  # With allowAnonymous, the host names that are served besides those of the Service and the Ingress.
  allowHosts: []
  env: {}
  secretEnv: {}
  secretFiles: []
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  terminationGracePeriodSeconds: 30
  podDisruptionBudget: { enabled: true, maxUnavailable: 1 }
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # The default prefers one pod on each node.
  topologySpreadConstraints: []

worker:
  replicas: 2
  env: {}
  secretEnv: {}
  secretFiles: []
  resources:
    requests: { cpu: 500m, memory: 768Mi }
    # This holds about 10,000 watches. For a larger fleet, raise it or lower maxWatches in the config.
    limits: { memory: 2Gi }
  terminationGracePeriodSeconds: 45
  podDisruptionBudget: { enabled: true, maxUnavailable: 1 }
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

# The stage of a restore from backup, which docs/operating/backup.md describes. "recover" stops the API and the Temporal
# workers, and runs one idle pod for "dogwatch recover". "review" starts them again, but leaves the API's Service closed.
restore: ''

# Use '::' in a cluster whose pods have IPv6 addresses.
listenAddress: 0.0.0.0

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  host: ''
  className: ''
  # The Secret with the host's certificate.
  tlsSecret: ''
  annotations: {}

serviceAccount:
  # Without a name, the chart creates a ServiceAccount.
  existingName: ''
  annotations: {}
  # The token is always mounted for a cluster-api core that has no kubeconfig.
  mountToken: false

# What the ServiceAccount may do in this cluster.
clusterApi:
  # The namespaces in which it may change clusters, and read every Secret.
  namespaces: []
  # The namespaces in which it may only read clusters.
  readOnlyNamespaces: []
  # Whether it may read the clusters of every namespace.
  readAll: false

# These apply if the config has a command core.
commandCore:
  # Without a name, the chart creates a ReadWriteMany claim, which stays when the release is uninstalled.
  existingClaim: ''
  storageClass: ''
  size: 10Gi
  # How much longer a Temporal worker's pod may take to stop, so that its start programs can finish.
  drainSeconds: 3600

# The first two need the CRDs of the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # The text of a Prometheus rule file. The default is deploy/alerts.yaml.
  rules: ''
# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: { grafana_dashboard: '1' }
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  # Otherwise every pod that starts would change the mode of each file in a command core's state folder.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

# Further volumes and mounts of every pod, in Kubernetes's own form.
extraVolumes: []
extraVolumeMounts: []
