# Values for Dagster's Helm chart. Replace whatever names example.com; docs/deployment.md has the steps.

global:
  postgresqlSecretName: kh-dagster-storage
generatePostgresqlPasswordSecret: false

# Dagster's storage, on the platform server.
postgresql:
  enabled: false
  postgresqlScheme: postgresql+psycopg2  # with another driver, a run's first event fails
  postgresqlHost: platform.example.com
  postgresqlDatabase: dagster
  postgresqlUsername: dagster
  postgresqlPassword: ""
  postgresqlParams: {sslmode: require}

dagster-user-deployments:
  enabled: true
  enableSubchart: true
  deployments:
    - name: knowledge-hub
      image: {repository: registry.example.com/knowledge-hub, tag: 3.0.0, pullPolicy: IfNotPresent}
      dagsterApiGrpcArgs: [--module-name, kh_app.definitions]
      port: 4000
      # The pods of runs and steps get the same variables, secrets and resources.
      includeConfigInLaunchedRuns: {enabled: true}
      env:
        KH_EXECUTOR: kubernetes
        KH_SHARDS: "4"
        KH_UI_URL: https://dagster.example.com
      envSecrets: [{name: kh-worker}]
      podSecurityContext: &user
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
      securityContext: &confined
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      resources:
        requests: {cpu: "1", memory: 1Gi}
        limits: {memory: 6Gi}  # above conversion.memory_mb, so that a runaway file fails alone

runLauncher:
  type: K8sRunLauncher
  config:
    k8sRunLauncher:
      runK8sConfig:
        podSpecConfig: {securityContext: *user}
        containerConfig: {securityContext: *confined}
        jobSpecConfig: {ttlSecondsAfterFinished: 3600}

dagsterWebserver:
  service: {type: ClusterIP, port: 80}

# The webserver has no login, so nothing exposes it until you put one in front.
ingress:
  enabled: false

dagsterDaemon:
  runCoordinator:
    enabled: true
    type: QueuedRunCoordinator
    config:
      queuedRunCoordinator:
        maxConcurrentRuns: 10
        tagConcurrencyLimits:
          - {key: dagster/backfill, limit: 1}
  runMonitoring:
    enabled: true
    freeSlotsAfterRunEndSeconds: 60
  runRetries:
    enabled: false  # the hub queues a failed source again itself, with backoff

computeLogManager:
  type: NoOpComputeLogManager

retention:
  enabled: true
  sensor:
    purgeAfterDays: {skipped: 1, failure: 30, success: 30, started: 30}
  schedule:
    purgeAfterDays: {skipped: 30, failure: 30, success: 30, started: 30}

telemetry:
  enabled: false
