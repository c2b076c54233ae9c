{{- /* Helm renders the templates in reverse order of their names, so this comes before any other use of the values. */ -}}
{{- include "dogwatch.check" . -}}
{{- $args := list "worker" "--metrics-host" .Values.listenAddress "--metrics-port" "9464" -}}
{{- $worker := dict "root" . "component" "worker" "args" $args "portName" "metrics" "port" 9464 -}}
{{- if (include "dogwatch.needs" . | fromYaml).stateVolume -}}
  {{- $_ := set $worker "command" (list "sh" "/etc/dogwatch/dogwatch-drain.sh" "node" "/app/dist/cli/main.js") -}}
  {{- $_ = set $worker "extraGrace" .Values.commandCore.drainSeconds -}}
{{- end -}}
{{ include "dogwatch.deployment" $worker }}
---
# The metrics cover every tenant and need no token, so this Service is never exposed with the API's.
apiVersion: v1
kind: Service
{{ include "dogwatch.metadata" $worker }}
spec:
  clusterIP: None
  selector: {{- include "dogwatch.selector" (list . "worker") | nindent 4 }}
  ports:
    - { name: metrics, port: 9464, targetPort: metrics }
