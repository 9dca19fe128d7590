{{- /* A template, because Helm does not upgrade what lies in crds/. */}}
{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
{{- end }}
