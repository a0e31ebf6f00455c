apiVersion: batch/v1
kind: Job
metadata:
  {{- include "glovebox.metadata" (list . "init") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 3
  template:
    metadata:
      labels: {{- include "glovebox.labels" (list . "init") | nindent 8 }}
    spec:
      {{- include "glovebox.pod" (list . "scheduler") | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: init
          image: {{ quote .Values.image }}
          args: [init]
          env:
            {{- include "glovebox.secrets" (list . "admin-key") | indent 12 }}
            {{- include "glovebox.env" (list (include "glovebox.store" . | fromYaml) .Values.env) | indent 12 }}
          {{- include "glovebox.unprivileged" . | nindent 10 }}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
