{{- range list "gateway" "scheduler" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "glovebox.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "glovebox.labels" (list $ .) | nindent 6 }}
{{- end }}
