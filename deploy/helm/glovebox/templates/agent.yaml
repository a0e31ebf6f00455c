{{- $self := list . "agent" }}
{{- $agent := .Values.agent }}
{{- $settings := dict "GLOVEBOX_LISTEN" ":7402" "GLOVEBOX_ADVERTISE" "$(POD_IP):7402" "GLOVEBOX_SCHEDULER" (include "glovebox.schedulers" .) }}
{{- $_ := set $settings "GLOVEBOX_DATA_DIR" $agent.dataDir }}
{{- $_ = set $settings "GLOVEBOX_CGROUP_PARENT" (printf "/glovebox-%s-%s" .Release.Namespace .Release.Name) }}
{{- $paths := dict "data" $agent.dataDir "cgroups" "/sys/fs/cgroup" }}
{{- with $agent.kataDir }}
{{- $_ = set $settings "GLOVEBOX_KATA_DIR" . }}
{{- $paths = merge $paths (dict "kata" . "run" "/run" "dev" "/dev") }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "glovebox.metadata" $self | nindent 2 }}
spec:
  # A data folder has one agent at a time.
  updateStrategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector:
    matchLabels: {{- include "glovebox.labels" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "glovebox.labels" $self | nindent 8 }}
    spec:
      {{- include "glovebox.pod" $self | nindent 6 }}
      # With this and a cgroup outside the pod's, sandboxes outlive the pod.
      hostPID: true
      containers:
        - name: agent
          image: {{ quote .Values.image }}
          args: [agent]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: GLOVEBOX_JOIN_TOKEN
              valueFrom: {secretKeyRef: {name: {{ quote $agent.joinSecret }}, key: token}}
            {{- include "glovebox.env" (list $settings (include "glovebox.observed" . | fromYaml) .Values.env $agent.env) | indent 12 }}
          ports: [{name: rpc, containerPort: 7402}, {name: metrics, containerPort: 9090}]
          readinessProbe: {tcpSocket: {port: rpc}}
          resources: {{ toJson $agent.resources }}
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
          volumeMounts:
            {{- range $name, $path := $paths }}
            - name: {{ $name }}
              mountPath: {{ quote $path }}
              {{- if and $agent.kataDir (eq $name "data") }}
              # The host's containerd must see the agent's mounts.
              mountPropagation: Bidirectional
              {{- end }}
            {{- end }}
      volumes:
        {{- range $name, $path := $paths }}
        - {name: {{ $name }}, hostPath: {path: {{ quote $path }}, type: Directory}}
        {{- end }}
