{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "dagjob.metadata" (list $ "dagjob" $.Release.Namespace) }}
spec:
  podSelector:
    matchLabels:
      {{- include "dagjob.selector" $ | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: gateway}]
    from:
    - podSelector:
        matchExpressions:
        - {key: dagjob.dev/executor, operator: Exists}
      {{- with $.Values.watchNamespaces }}
      namespaceSelector:
        matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
      {{- else }}
      namespaceSelector: {}
      {{- end }}
  - ports: [{port: ui-tls}]
    {{- with .apiServerFrom }}
    from: {{ toJson . }}
    {{- end }}
  {{- with .uiFrom }}
  - ports: [{port: ui}]
    from: {{ toJson . }}
  {{- end }}
  {{- with .metricsFrom }}
  - ports: [{port: metrics}]
    from: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
