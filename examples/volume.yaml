# The claim that the examples mount on a cluster, and a pod for copying files to and from it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  # With ReadWriteMany, executors can spread over several nodes.
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: data
  labels:
    # Executors that mount the claim have this label, and join this pod on the one node that can mount it.
    dagjob.dev/claims: 3a6eb079
spec:
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: shell
    image: busybox:1.37
    command: [sleep, "3600"]
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    volumeMounts:
    - {name: data, mountPath: /data}
  volumes:
  - name: data
    persistentVolumeClaim: {claimName: data}
