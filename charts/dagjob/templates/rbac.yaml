apiVersion: v1
kind: ServiceAccount
{{ include "dagjob.metadata" (list . "dagjob" .Release.Namespace) }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "dagjob.grant" (list . "dagjob-home" .Release.Namespace) }}
{{- include "dagjob.grant" (list . "dagjob-reviewer") }}
{{- range .Values.watchNamespaces }}
{{- include "dagjob.grant" (list $ "dagjob-operator" .) }}
{{- else }}
{{- include "dagjob.grant" (list . "dagjob-operator") }}
{{- end }}
