{{- with .Values.ingress }}
{{- if .enabled }}
{{- if not $.Values.ui.enabled }}
{{- fail "ingress.enabled needs ui.enabled" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "dagjob.metadata" (list $ "dagjob" $.Release.Namespace) }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
  - hosts: [{{ quote .host }}]
    secretName: {{ quote .tlsSecretName }}
  {{- end }}
  rules:
  - host: {{ required "ingress.enabled needs ingress.host" .host | quote }}
    http:
      paths:
      - path: {{ $.Values.ui.basePath | default "/" }}
        pathType: Prefix
        backend:
          service:
            name: dagjob
            port:
              name: ui
{{- end }}
{{- end }}
