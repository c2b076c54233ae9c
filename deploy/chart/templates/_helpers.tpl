{{/* The start of every object's name. It leaves room for a suffix within a Service's 63 characters. */}}
{{- define "dogwatch.name" -}}
{{- ternary .Release.Name (printf "%s-dogwatch" .Release.Name) (contains "dogwatch" .Release.Name) | replace "." "-" | trunc 55 | trimAll "-" -}}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "dogwatch.selector" -}}
app.kubernetes.io/name: dogwatch
app.kubernetes.io/instance: {{ (first .).Release.Name | toJson }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes `root` and `component`, which ends the name. `name`, `namespace`, `labels` and `annotations` are optional. */}}
{{- define "dogwatch.metadata" -}}
{{- $labels := include "dogwatch.selector" (list .root .component) | fromYaml -}}
{{- $_ := set $labels "app.kubernetes.io/managed-by" .root.Release.Service -}}
{{- $_ = set $labels "helm.sh/chart" (printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_") -}}
metadata:
  name: {{ .name | default (printf "%s-%s" (include "dogwatch.name" .root) .component) | toJson }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default .root.Release.Namespace | toJson }}
  {{- end }}
  labels: {{- merge $labels (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "dogwatch.serviceAccount" -}}
{{- .Values.serviceAccount.existingName | default (include "dogwatch.name" .) -}}
{{- end }}

{{/* What the config's cores need of a pod, as YAML. */}}
{{- define "dogwatch.needs" -}}
{{- $needs := dict -}}
{{- range (fromYaml .Values.config).cores -}}
  {{- if eq (toString .type) "command" }}{{ $_ := set $needs "stateVolume" true }}{{ end -}}
  {{- if and (eq (toString .type) "cluster-api") (not .kubeconfig) }}{{ $_ := set $needs "token" true }}{{ end -}}
{{- end -}}
{{- toYaml $needs -}}
{{- end }}

{{/* Takes (list $ COMPONENT). Its `env`, `secretEnv` and `secretFiles` laid over those of every pod, as JSON. */}}
{{- define "dogwatch.environment" -}}
{{- $all := (first .).Values -}}
{{- $own := get $all (last .) -}}
{{- $env := dict "HOME" (dict "value" "/tmp") -}}
{{- range list $all $own -}}
  {{- /* The kubelet would replace $(NAME) in a value, and reads $$ as $. */ -}}
  {{- range $name, $text := .env }}{{ $_ := set $env $name (dict "value" (replace "$" "$$" $text)) }}{{ end -}}
  {{- range $name, $key := .secretEnv }}{{ $_ := set $env $name (dict "valueFrom" (dict "secretKeyRef" $key)) }}{{ end -}}
{{- end -}}
{{- $_ := set $env "TEMPORAL_ADDRESS" (dict "value" $all.temporal.address) -}}
{{- $_ = set $env "TEMPORAL_NAMESPACE" (dict "value" $all.temporal.namespace) -}}
{{- dict "env" $env "secretFiles" (concat ($all.secretFiles | default list) ($own.secretFiles | default list) | uniq) | toJson -}}
{{- end }}

{{/* The files of the config's folder, as JSON. */}}
{{- define "dogwatch.files" -}}
{{- $files := set (.Values.files | default dict | deepCopy) "dogwatch.yaml" .Values.config -}}
{{- if (include "dogwatch.needs" . | fromYaml).stateVolume -}}
  {{- $_ := set $files "dogwatch-drain.sh" (.Files.Get "files/drain.sh") -}}
{{- end -}}
{{- toJson $files -}}
{{- end }}
