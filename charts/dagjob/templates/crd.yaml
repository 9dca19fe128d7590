{{- /* A template, because Helm does not upgrade what lies in crds/. */}}
{{- if .Values.crd.install }}
{{- range list "files/crd.yaml" "files/cron-crd.yaml" }}
{{- $crd := $.Files.Get . | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
