{{- if and (include "dogwatch.needs" . | fromYaml).stateVolume (not .Values.commandCore.existingClaim) -}}
# Without its state folder, a command core would build every cluster a second time. So the claim outlives the release.
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "dogwatch.metadata" (dict "root" . "component" "state" "annotations" (dict "helm.sh/resource-policy" "keep")) }}
spec:
  accessModes: [ReadWriteMany]
  {{- with .Values.commandCore.storageClass }}
  storageClassName: {{ toJson . }}
  {{- end }}
  resources:
    requests: { storage: {{ toJson .Values.commandCore.size }} }
{{- end }}
