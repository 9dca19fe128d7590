apiVersion: v1
kind: Service
metadata:
  name: dagjob
spec:
  selector:
    app.kubernetes.io/name: dagjob
    dagjob.dev/leader: "true"
  # A restarted leader serves executors before its probes have passed.
  publishNotReadyAddresses: true
  ports:
  - {name: gateway, port: 7443, targetPort: gateway}
  - {name: ui, port: 8080, targetPort: ui}
  - {name: ui-tls, port: 8443, targetPort: ui-tls}
---
apiVersion: v1
kind: Service
metadata:
  name: dagjob-metrics
spec:
  selector:
    app.kubernetes.io/name: dagjob
  ports:
  - {name: metrics, port: 8081, targetPort: metrics}
