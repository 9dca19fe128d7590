# Creates the DAGJob of dagjob.yaml every night. Install with: kubectl apply -k examples/nightly
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "30 2 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          serviceAccountName: nightly
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
          - name: submit
            image: registry.k8s.io/kubectl:v1.34.0
            command: [kubectl, create, --filename=/manifest/dagjob.yaml]
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            volumeMounts:
            - {name: manifest, mountPath: /manifest}
          volumes:
          - name: manifest
            configMap: {name: nightly}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly
rules:
- apiGroups: [dagjob.dev]
  resources: [dagjobs]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly}
subjects:
- {kind: ServiceAccount, name: nightly}
