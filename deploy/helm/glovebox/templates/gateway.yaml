{{- $self := list . "gateway" }}
{{- $settings := dict "GLOVEBOX_LISTEN" ":8080" "GLOVEBOX_SCHEDULER" (include "glovebox.schedulers" .) "GLOVEBOX_SHUTDOWN_DELAY" "10s" }}
{{- $_ := set $settings "GLOVEBOX_CACHE_DIR" "/tmp/cache" }}
{{- $_ = set $settings "GLOVEBOX_CACHE_MIB" .Values.gateway.cacheMiB }}
{{- with .Values.ingress.host }}{{ $_ = set $settings "GLOVEBOX_PUBLIC_URL" (print "https://" .) }}{{ end }}
{{- with .Values.ingress.serviceDomain }}{{ $_ = set $settings "GLOVEBOX_SERVICE_URL" (print "https://*." .) }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "glovebox.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector:
    matchLabels: {{- include "glovebox.labels" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "glovebox.labels" $self | nindent 8 }}
    spec:
      {{- include "glovebox.pod" $self | nindent 6 }}
      {{- include "glovebox.spread" $self | nindent 6 }}
      # The delay and the grace of its shutdown, and some to spare.
      terminationGracePeriodSeconds: 45
      containers:
        - name: gateway
          image: {{ quote .Values.image }}
          args: [gateway]
          env:
            {{- include "glovebox.secrets" (list . "redis-url") | indent 12 }}
            {{- include "glovebox.env" (list $settings (include "glovebox.store" . | fromYaml) (include "glovebox.observed" . | fromYaml) .Values.env .Values.gateway.env) | indent 12 }}
          ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
          readinessProbe: {httpGet: {port: http, path: /readyz}, periodSeconds: 2, timeoutSeconds: 2}
          livenessProbe: {httpGet: {port: http, path: /healthz}, timeoutSeconds: 5, failureThreshold: 6}
          resources: {{ toJson .Values.gateway.resources }}
          {{- include "glovebox.unprivileged" . | nindent 10 }}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {{- include "glovebox.metadata" $self | nindent 2 }}
spec:
  selector: {{- include "glovebox.labels" $self | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
