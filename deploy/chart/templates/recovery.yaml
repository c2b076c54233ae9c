{{- if eq .Values.restore "recover" -}}
{{- /* This pod has all that a Temporal worker has, and only waits for "dogwatch recover" to be run in it. */ -}}
{{- $wait := list "node" "--eval" "process.on('SIGTERM', () => process.exit()); setInterval(() => {}, 1e9);" -}}
{{ include "dogwatch.deployment" (dict "root" . "component" "recovery" "like" "worker" "command" $wait) }}
{{- end }}
