apiVersion: v1
kind: Namespace
metadata:
  name: dagjob-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dagjob
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: dagjob}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: dagjob}
      annotations:
        dagjob.dev/executor-image: dagjob:0.1.0
    spec:
      serviceAccountName: dagjob
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {app.kubernetes.io/name: dagjob}
      containers:
      - name: manager
        image: dagjob:0.1.0
        imagePullPolicy: IfNotPresent
        args:
        - --executor-pull-policy=IfNotPresent
        - --executor-user=65532
        - --log-level=0
        env:
        - name: EXECUTOR_IMAGE
          valueFrom:
            fieldRef: {fieldPath: "metadata.annotations['dagjob.dev/executor-image']"}
        - name: POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef: {fieldPath: metadata.namespace}
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef: {resource: limits.memory}
        ports:
        - {name: gateway, containerPort: 7443}
        - {name: ui, containerPort: 8080}
        - {name: ui-tls, containerPort: 8443}
        - {name: metrics, containerPort: 8081}
        - {name: health, containerPort: 8082}
        startupProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 300
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {cpu: "2", memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: dagjob
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: dagjob}
