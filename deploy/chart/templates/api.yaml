{{- $name := printf "%s-api" (include "dogwatch.name" .) -}}
{{- $args := list "api" "--host" .Values.listenAddress "--port" "8080" -}}
{{- if .Values.api.allowAnonymous -}}
  {{- $args = append $args "--allow-anonymous" -}}
  {{- $hosts := list $name -}}
  {{- range list "" ".svc" ".svc.cluster.local" }}{{ $hosts = append $hosts (printf "%s.%s%s" $name $.Release.Namespace .) }}{{ end -}}
  {{- if .Values.ingress.enabled }}{{ $hosts = append $hosts .Values.ingress.host }}{{ end -}}
  {{- range concat $hosts (.Values.api.allowHosts | default list) }}{{ $args = concat $args (list "--allow-host" .) }}{{ end -}}
{{- end -}}
{{- /* Requests keep arriving for a moment after a pod has begun to stop. */ -}}
{{- $preStop := list "sleep" "5" -}}
{{ include "dogwatch.deployment" (dict "root" . "component" "api" "args" $args "portName" "http" "port" 8080 "imageTag" .Values.api.imageTag "preStop" $preStop) }}
---
apiVersion: v1
kind: Service
{{ include "dogwatch.metadata" (dict "root" . "component" "api" "annotations" .Values.service.annotations) }}
spec:
  type: {{ .Values.service.type }}
  {{- /* During a restore the Service keeps its address, and leads to no pod. */}}
  selector: {{- include "dogwatch.selector" (list . (ternary "api" "none" (empty .Values.restore))) | nindent 4 }}
  ports:
    - { name: http, port: {{ int .Values.service.port }}, targetPort: http }
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "dogwatch.metadata" (dict "root" $ "component" "api" "annotations" .annotations) }}
spec:
  {{- with .className }}
  ingressClassName: {{ toJson . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - { hosts: [{{ toJson .host }}], secretName: {{ toJson .tlsSecret }} }
  {{- end }}
  rules:
    - host: {{ toJson .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ toJson $name }}, port: { name: http } }
{{- end }}
{{- end }}
