{{- $self := list . "scheduler" }}
{{- $settings := dict "GLOVEBOX_LISTEN" ":7071" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "glovebox.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector:
    matchLabels: {{- include "glovebox.labels" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "glovebox.labels" $self | nindent 8 }}
    spec:
      {{- include "glovebox.pod" $self | nindent 6 }}
      {{- include "glovebox.spread" $self | nindent 6 }}
      containers:
        - name: scheduler
          image: {{ quote .Values.image }}
          args: [scheduler]
          env:
            {{- include "glovebox.secrets" (list . "redis-url") | indent 12 }}
            {{- include "glovebox.env" (list $settings (include "glovebox.store" . | fromYaml) (include "glovebox.observed" . | fromYaml) .Values.env .Values.scheduler.env) | indent 12 }}
          ports: [{name: rpc, containerPort: 7071}, {name: metrics, containerPort: 9090}]
          readinessProbe: {tcpSocket: {port: rpc}}
          resources: {{ toJson .Values.scheduler.resources }}
          {{- include "glovebox.unprivileged" . | nindent 10 }}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
---
# Headless, so that callers see each scheduler and can pass over one that hangs.
apiVersion: v1
kind: Service
metadata: {{- include "glovebox.metadata" $self | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "glovebox.labels" $self | nindent 4 }}
  ports: [{name: rpc, port: 7071}]
