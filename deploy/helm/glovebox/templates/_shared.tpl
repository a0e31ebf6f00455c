{{/* Most of these take a list: the chart's context, and a service's name. */}}

{{- define "glovebox.name" -}}
{{ (first .).Release.Name | trunc 52 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "glovebox.labels" -}}
app.kubernetes.io/name: glovebox
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "glovebox.metadata" -}}
name: {{ include "glovebox.name" . | quote }}
labels: {{- include "glovebox.labels" . | nindent 2 }}
{{- end }}

{{- define "glovebox.pod" -}}
{{- $values := (first .).Values }}
{{- $own := get $values (last .) -}}
automountServiceAccountToken: false
# A service's name would otherwise give variables that begin with GLOVEBOX_, which are settings.
enableServiceLinks: false
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- end }}

{{- define "glovebox.spread" -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "glovebox.labels" . | nindent 8 }}
{{- end }}

{{- define "glovebox.unprivileged" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* Takes the chart's settings, and then maps that replace them in turn. */}}
{{- define "glovebox.env" -}}
{{- $merged := dict }}
{{- range . }}{{ range $name, $value := . }}{{ $_ := set $merged $name $value }}{{ end }}{{ end }}
{{- range $name, $value := $merged }}
- name: {{ quote $name }}
  {{- /* YAML's numbers are all floats, and a large whole one would be written with an exponent. */}}
  value: {{ and (kindIs "float64" $value) (eq (floor $value) $value) | ternary (int64 $value) $value | quote }}
{{- end }}
{{- end }}

{{/* Takes the chart's context, and keys of the secret beyond those that all but the agents need. */}}
{{- define "glovebox.secrets" -}}
{{- $secret := (first .).Values.secret }}
{{- range concat (list "database-url" "encryption-keys" "s3-access-key" "s3-secret-key") (rest .) }}
- name: GLOVEBOX_{{ . | upper | replace "-" "_" }}
  valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}}
{{- end }}
{{- end }}

{{- define "glovebox.store" -}}
GLOVEBOX_OBJECT_STORE: {{ quote .Values.objectStore.url }}
GLOVEBOX_S3_ENDPOINT: {{ quote .Values.objectStore.endpoint }}
GLOVEBOX_S3_REGION: {{ quote .Values.objectStore.region }}
{{- end }}

{{- define "glovebox.observed" -}}
GLOVEBOX_METRICS_LISTEN: ":9090"
GLOVEBOX_LOG_FORMAT: json
{{- end }}

{{- define "glovebox.schedulers" -}}
{{ include "glovebox.name" (list . "scheduler") }}.{{ .Release.Namespace }}.svc:7071
{{- end }}
