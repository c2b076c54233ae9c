{{/*
Takes `root` and `component`. A server also takes `args`, `portName` and `port`, and gets probes and a disruption budget.
`like` names the component whose values apply. `imageTag`, `command`, `preStop` and `extraGrace` are optional too.
*/}}
{{- define "dogwatch.deployment" -}}
{{- $all := .root.Values -}}
{{- $like := .like | default .component -}}
{{- $own := get $all $like -}}
{{- $name := include "dogwatch.name" .root -}}
{{- $needs := include "dogwatch.needs" .root | fromYaml -}}
{{- $selector := include "dogwatch.selector" (list .root .component) | fromYaml -}}
{{- $environment := include "dogwatch.environment" (list .root $like) | fromJson -}}
apiVersion: apps/v1
kind: Deployment
{{ include "dogwatch.metadata" . }}
spec:
  replicas: {{ if not .port }}1{{ else if eq $all.restore "recover" }}0{{ else }}{{ int $own.replicas }}{{ end }}
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $selector ($own.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        # Dogwatch reads its config once, so a change must replace the pods.
        checksum/config: {{ include "dogwatch.files" .root | sha256sum | toJson }}
        {{- range $key, $text := $own.podAnnotations }}
        {{ toJson $key }}: {{ toJson $text }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "dogwatch.serviceAccount" .root | toJson }}
      automountServiceAccountToken: {{ or $needs.token $all.serviceAccount.mountToken false }}
      # A Service named "temporal" or "dogwatch" would add variables with those prefixes.
      enableServiceLinks: false
      {{- if $needs.stateVolume }}
      # The pause container then reaps the processes that a command core's programs leave behind.
      shareProcessNamespace: true
      {{- end }}
      terminationGracePeriodSeconds: {{ add $own.terminationGracePeriodSeconds (.extraGrace | default 0) }}
      securityContext: {{- toYaml $all.podSecurityContext | nindent 8 }}
      {{- with $all.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ toJson . }}
        {{- end }}
      {{- end }}
      {{- range $key := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $own $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- if not $own.topologySpreadConstraints }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
      {{- end }}
      containers:
        - name: {{ .component }}
          image: {{ printf "%s:%s" $all.image.repository (.imageTag | default $all.image.tag | default .root.Chart.AppVersion) | toJson }}
          imagePullPolicy: {{ $all.image.pullPolicy }}
          {{- with .command }}
          command: {{ toJson . }}
          {{- end }}
          workingDir: /data
          env:
            {{- range $variable, $source := $environment.env }}
            - {{ set $source "name" $variable | toJson }}
            {{- end }}
          {{- if .port }}
          args: {{ concat .args (list "--config" "/etc/dogwatch/dogwatch.yaml" "--data-dir" "/data") | toJson }}
          ports:
            - { name: {{ .portName }}, containerPort: {{ .port }} }
          # The port opens once Temporal answers. A restart would not bring Temporal back sooner, so this waits a day.
          startupProbe:
            httpGet: { path: /healthz, port: {{ .portName }} }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 28800
          # A busy process may answer late, and a restart would add to the load.
          livenessProbe:
            httpGet: { path: /healthz, port: {{ .portName }} }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 6
          # /readyz fails in all pods at once while no Temporal worker runs. That would take the console away from
          # whoever is on call, although reads still work.
          readinessProbe:
            httpGet: { path: /healthz, port: {{ .portName }} }
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 3
          {{- end }}
          {{- with .preStop }}
          lifecycle:
            preStop:
              exec: { command: {{ toJson . }} }
          {{- end }}
          resources: {{- toYaml $own.resources | nindent 12 }}
          securityContext: {{- toYaml $all.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: config, mountPath: /etc/dogwatch, readOnly: true }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- range $index, $secret := $environment.secretFiles }}
            - { name: secret-{{ $index }}, mountPath: {{ printf "/secrets/%s" $secret | toJson }}, readOnly: true }
            {{- end }}
            {{- range $all.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ printf "%s-config" $name | toJson }}, defaultMode: {{ 0555 }} }
        - name: data
          {{- if $needs.stateVolume }}
          persistentVolumeClaim: { claimName: {{ $all.commandCore.existingClaim | default (printf "%s-state" $name) | toJson }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- range $index, $secret := $environment.secretFiles }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ toJson $secret }}, defaultMode: {{ 0440 }} }
        {{- end }}
        {{- range $all.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
{{- if and .port $own.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "dogwatch.metadata" . }}
spec:
  maxUnavailable: {{ toJson $own.podDisruptionBudget.maxUnavailable }}
  # A pod that is waiting for Temporal must not hold up the drain of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
