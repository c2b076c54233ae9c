{{- if not .Values.serviceAccount.existingName -}}
apiVersion: v1
kind: ServiceAccount
{{ include "dogwatch.metadata" (dict "root" . "component" "rbac" "name" (include "dogwatch.name" .) "annotations" .Values.serviceAccount.annotations) }}
{{- end }}

{{- $grants := list }}
{{- range .Values.clusterApi.namespaces }}
  {{- $grants = append $grants (dict "kind" "Role" "namespace" . "access" "write") }}
{{- end }}
{{- range .Values.clusterApi.readOnlyNamespaces }}
  {{- $grants = append $grants (dict "kind" "Role" "namespace" . "access" "read") }}
{{- end }}
{{- if .Values.clusterApi.readAll }}
  {{- $grants = append $grants (dict "kind" "ClusterRole" "clusterWide" true "access" "read") }}
{{- end }}

{{- range $grants }}
{{- /* These live outside the release's namespace, where releases of the same name would collide. */}}
{{- $name := printf "%s:%s:%s" $.Release.Namespace (include "dogwatch.name" $) .access }}
{{- $metadata := include "dogwatch.metadata" (dict "root" $ "component" "rbac" "name" $name "namespace" .namespace "clusterWide" .clusterWide) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
{{ $metadata }}
rules: {{- get ($.Files.Get "files/cluster-api-rules.yaml" | fromYaml) .access | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
{{ $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ toJson $name }} }
subjects:
  - kind: ServiceAccount
    name: {{ include "dogwatch.serviceAccount" $ | toJson }}
    namespace: {{ toJson $.Release.Namespace }}
{{- end }}
