# The inspector. It listens on its pod's loopback and has no Service, so the only way in is:
#   kubectl port-forward deployment/kh-inspector 3001
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kh-inspector
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: kh-inspector}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kh-inspector}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001}
      containers:
        - name: inspector
          image: registry.example.com/knowledge-hub:3.0.0
          command: [kh, inspector]
          env: [{name: KH_UI_URL, value: "https://dagster.example.com"}]
          envFrom: [{secretRef: {name: kh-worker}}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
