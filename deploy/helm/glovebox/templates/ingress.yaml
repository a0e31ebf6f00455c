{{- $ingress := .Values.ingress }}
{{- if $ingress.host }}
{{- $self := list . "gateway" }}
{{- $hosts := list $ingress.host }}
{{- with $ingress.serviceDomain }}{{ $hosts = append $hosts (print "*." .) }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "glovebox.metadata" $self | nindent 2 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{hosts: {{ toJson $hosts }}, secretName: {{ quote $ingress.tlsSecret }}}]
  rules:
    {{- range $hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ include "glovebox.name" $self | quote }}, port: {name: http}}}
    {{- end }}
{{- end }}
