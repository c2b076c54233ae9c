{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "dogwatch.metadata" (dict "root" . "component" "worker" "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "dogwatch.selector" (list . "worker") | nindent 6 }}
  endpoints:
    - { port: metrics, path: /metrics, interval: {{ toJson .Values.serviceMonitor.interval }} }
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- $groups := (.Values.prometheusRule.rules | default (.Files.Get "files/alerts.yaml") | fromYaml).groups }}
{{- if and (not $groups) .Values.prometheusRule.rules }}
  {{- fail "prometheusRule.rules must be the text of a Prometheus rule file, with \"groups\"." }}
{{- else if not $groups }}
  {{- fail "The chart's files/alerts.yaml is a symbolic link, which this copy has lost, as a clone on Windows does. Add --set-file prometheusRule.rules=deploy/alerts.yaml." }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "dogwatch.metadata" (dict "root" . "component" "alerts" "labels" .Values.prometheusRule.labels) }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}

{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "dogwatch.metadata" (dict "root" . "component" "grafana" "labels" .Values.dashboard.labels "annotations" .Values.dashboard.annotations) }}
data:
  dogwatch.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
