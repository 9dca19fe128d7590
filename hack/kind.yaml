# A kind cluster for `make e2e`: two workers that share a folder with this machine.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
nodes:
- role: control-plane
- role: worker
  extraMounts: [{hostPath: /tmp/dagjob-shared, containerPath: /shared}]
- role: worker
  extraMounts: [{hostPath: /tmp/dagjob-shared, containerPath: /shared}]
