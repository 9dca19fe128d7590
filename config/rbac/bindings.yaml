apiVersion: v1
kind: ServiceAccount
metadata:
  name: dagjob
  namespace: dagjob-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dagjob-home
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dagjob-home}
subjects:
- {kind: ServiceAccount, name: dagjob, namespace: dagjob-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dagjob-reviewer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dagjob-reviewer}
subjects:
- {kind: ServiceAccount, name: dagjob, namespace: dagjob-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dagjob-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dagjob-operator}
subjects:
- {kind: ServiceAccount, name: dagjob, namespace: dagjob-system}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dagjob-ui
  namespace: dagjob-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: dagjob-ui
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dagjob-ui}
subjects:
- {kind: ServiceAccount, name: dagjob-ui, namespace: dagjob-system}
