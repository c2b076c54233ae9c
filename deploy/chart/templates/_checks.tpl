{{/* Refuses values with which a pod would not start, or would not be safe. Dogwatch checks the rest of the config. */}}
{{- define "dogwatch.check" -}}
{{- $_ := required "image.repository is required. No image is published, so build the Dockerfile and push the image to your registry." .Values.image.repository -}}
{{- if not (regexMatch `^([^\s@/]+/)*[^\s@/:]+$` .Values.image.repository) -}}
  {{- fail "image.repository must be a name such as registry.example/dogwatch. A tag or a digest belongs in image.tag." -}}
{{- end -}}
{{- if not (regexMatch `^[^\s/$]+:[0-9]+$` (.Values.temporal.address | default "")) -}}
  {{- fail "temporal.address must be the HOST:PORT of your Temporal, with no scheme." -}}
{{- end -}}
{{- $config := required "config is required. Pass Dogwatch's config file with --set-file config=dogwatch.yaml." .Values.config | fromYaml -}}
{{- with $config.Error }}{{ fail (printf "config is not a YAML mapping. To pass a file, use --set-file config=dogwatch.yaml. (%s)" (splitList "\n" (toString .) | first)) }}{{ end -}}
{{- if not (and $config.cores (kindIs "map" $config.cores)) }}{{ fail "config must name at least one core under \"cores\"." }}{{ end -}}
{{- if not (or $config.tokens $config.oidc .Values.api.allowAnonymous) -}}
  {{- fail "config has neither tokens nor oidc, so anyone who reaches the API could delete every cluster. Add one of them, or set api.allowAnonymous=true if something else guards the API." -}}
{{- end -}}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}{{ fail "ingress.host is required with ingress.enabled." }}{{ end -}}
{{- range $name := list "dogwatch.yaml" "dogwatch-drain.sh" -}}
  {{- if hasKey ($.Values.files | default dict) $name }}{{ fail (printf "files: the chart writes %s itself. Choose another name." $name) }}{{ end -}}
{{- end -}}
{{- range $values := list .Values .Values.api .Values.worker -}}
  {{- range $name, $key := dict "TEMPORAL_ADDRESS" "temporal.address" "TEMPORAL_NAMESPACE" "temporal.namespace" -}}
    {{- if or (hasKey ($values.env | default dict) $name) (hasKey ($values.secretEnv | default dict) $name) }}{{ fail (printf "Set %s instead of the variable %s." $key $name) }}{{ end -}}
  {{- end -}}
  {{- range $name := list "TEMPORAL_API_KEY" "TEMPORAL_TLS_CLIENT_KEY_DATA" -}}
    {{- if hasKey ($values.env | default dict) $name }}{{ fail (printf "%s is a secret, so move it from env to secretEnv." $name) }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- range $name, $core := $config.cores -}}
  {{- if not (kindIs "map" $core) }}{{ fail (printf "config: cores.%s must be a mapping of keys to values." $name) }}{{ end -}}
  {{- if eq (toString $core.type) "sandbox" -}}
    {{- fail (printf "config: cores.%s is a sandbox, and each pod would simulate its own clusters. Run one \"dogwatch sandbox\", and name it as an http core." $name) -}}
  {{- end -}}
  {{- if and $core.stateDir (not (hasPrefix "/data/" (clean (toString $core.stateDir)))) -}}
    {{- fail (printf "config: cores.%s.stateDir must be under /data, which is the volume that the pods share. You can leave it out." $name) -}}
  {{- end -}}
{{- end -}}

{{- range $component, $list := dict "api" "tokens" "worker" "webhooks" -}}
  {{- $pod := include "dogwatch.environment" (list $ $component) | fromJson -}}
  {{- $_ := set $pod "component" $component -}}
  {{- range $name, $core := $config.cores -}}
    {{- include "dogwatch.checkReferences" (list $pod (printf "config: cores.%s" $name) $core) -}}
  {{- end -}}
  {{- if not (kindIs "slice" (get $config $list | default list)) }}{{ fail (printf "config: %s must be a list." $list) }}{{ end -}}
  {{- range $index, $entry := get $config $list | default list -}}
    {{- if not (kindIs "map" $entry) }}{{ fail (printf "config: %s[%d] must be a mapping of keys to values." $list $index) }}{{ end -}}
    {{- include "dogwatch.checkReferences" (list $pod (printf "config: %s[%d]" $list $index) $entry) -}}
  {{- end -}}
  {{- range $name, $variable := $pod.env -}}
    {{- include "dogwatch.checkPath" (list $pod (printf "env.%s" $name) $variable.value) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Takes (list POD WHERE ENTRY). In the config, every key that ends in Env names a secret's variable, or a list of them. */}}
{{- define "dogwatch.checkReferences" -}}
{{- $pod := first . }}{{ $where := index . 1 -}}
{{- range $key, $value := last . -}}
  {{- range $item := ternary $value (list $value) (kindIs "slice" $value) -}}
    {{- $variable := get $pod.env (toString $item) | default dict -}}
    {{- if and (hasSuffix "Env" $key) (not $variable.valueFrom) -}}
      {{- fail (printf "%s.%s names the variable %v, which must come from a Secret. Add it to secretEnv or %s.secretEnv." $where $key $item $pod.component) -}}
    {{- end -}}
    {{- if and (eq $key "env") (not $variable) -}}
      {{- fail (printf "%s.env names the variable %v, which the %s pods lack. Add it to secretEnv, or to %s.env, where it may be empty." $where $item $pod.component $pod.component) -}}
    {{- end -}}
    {{- include "dogwatch.checkPath" (list $pod (printf "%s.%s" $where $key) $item) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Takes (list POD WHERE VALUE). */}}
{{- define "dogwatch.checkPath" -}}
{{- $pod := first . }}{{ $path := toString (last .) -}}
{{- if hasPrefix "/secrets/" $path -}}
  {{- $secret := index (splitList "/" $path) 2 -}}
  {{- if not (has $secret $pod.secretFiles) -}}
    {{- fail (printf "%s is %s, but the %s pods do not mount the Secret %q. Add it to secretFiles or %s.secretFiles." (index . 1) $path $pod.component $secret $pod.component) -}}
  {{- end -}}
{{- end -}}
{{- end }}
