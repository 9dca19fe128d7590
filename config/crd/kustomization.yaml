apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/dagjob.dev_dagjobs.yaml
- bases/dagjob.dev_crondagjobs.yaml
