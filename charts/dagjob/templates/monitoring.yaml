{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "dagjob.metadata" (list $ "dagjob" $.Release.Namespace) }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "dagjob.selector" $ | nindent 6 }}
  endpoints:
  - port: metrics
    interval: {{ .interval }}
{{- end }}
{{- end }}
{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "dagjob.metadata" (list $ "dagjob-dashboard" $.Release.Namespace) }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  dagjob.json: {{ $.Files.Get "dashboards/dagjob.json" | quote }}
{{- end }}
{{- end }}
