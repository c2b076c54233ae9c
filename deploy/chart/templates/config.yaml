apiVersion: v1
kind: ConfigMap
{{ include "dogwatch.metadata" (dict "root" . "component" "config") }}
data: {{ include "dogwatch.files" . }}
