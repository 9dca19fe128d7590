# Installs what the chart does with its default values. To use another image, in an overlay:
#
#   resources: [PATH/config/default]
#   images: [{name: dagjob, newName: REGISTRY/dagjob, newTag: TAG}]
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: dagjob-system
labels:
- pairs:
    app.kubernetes.io/name: dagjob
resources:
- ../crd
- ../rbac
- ../manager
