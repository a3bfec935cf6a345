# One PullMD for several hubs:  gcloud run services replace deploy/cloud-run/pullmd.yaml --region REGION
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: pullmd
  annotations:
    run.googleapis.com/ingress: internal
    # PullMD checks its own bearer token, in the header that Cloud Run would otherwise want for an identity token.
    run.googleapis.com/invoker-iam-disabled: "true"
spec:
  template:
    metadata:
      annotations:
        run.googleapis.com/execution-environment: gen2
        run.googleapis.com/container-dependencies: '{"pullmd": ["trafilatura", "playwright"]}'
        autoscaling.knative.dev/maxScale: "3"
    spec:
      # Give it no role but access to the two secrets: it renders pages that others wrote.
      serviceAccountName: pullmd@PROJECT.iam.gserviceaccount.com
      containerConcurrency: 8
      timeoutSeconds: 120
      containers:
        - name: pullmd
          image: aeternalabshq/pullmd:3.5.0
          ports: [{containerPort: 3000}]
          env:
            - {name: PULLMD_AUTH_MODE, value: single-admin}
            - {name: PULLMD_ADMIN_EMAIL, value: admin@pullmd.invalid}
            - name: PULLMD_ADMIN_PASSWORD
              valueFrom: {secretKeyRef: {name: pullmd-admin-password, key: latest}}
            # An instance starts with an empty database, so a key made in PullMD's settings page would not last.
            - name: PULLMD_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: pullmd-token, key: latest}}
            - {name: DISABLE_PUBLIC_HISTORY, value: "true"}
            - {name: CACHE_DB, value: /data/cache.db}
            - {name: TRAFILATURA_URL, value: "http://127.0.0.1:8001/extract"}
            - {name: PLAYWRIGHT_URL, value: "http://127.0.0.1:8002/render"}
          resources: {limits: {cpu: "1", memory: 1Gi}}
          startupProbe: {httpGet: {path: /, port: 3000}, periodSeconds: 3, failureThreshold: 40}
        - name: trafilatura
          image: aeternalabshq/pullmd-trafilatura:3.5.0
          resources: {limits: {cpu: "1", memory: 512Mi}}
          startupProbe: {httpGet: {path: /health, port: 8001}, periodSeconds: 3, failureThreshold: 40}
        - name: playwright
          image: aeternalabshq/pullmd-playwright:3.5.0
          resources: {limits: {cpu: "2", memory: 2Gi}}
          startupProbe: {httpGet: {path: /health, port: 8002}, periodSeconds: 3, failureThreshold: 40}
