# A hub for a team on one machine. Run ./make-env first; docs/deployment.md has the steps.

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

x-hub: &hub
  <<: *service
  image: knowledge-hub:3.0.0
  pull_policy: never
  init: true
  cap_drop: [ALL]
  networks: [hub]

x-postgres: &postgres
  <<: *service
  image: pgvector/pgvector:0.8.5-pg18
  networks: [hub]

x-timing: &timing
  interval: 15s
  timeout: 30s
  retries: 5
  start_period: 120s

x-dagster: &dagster
  KH_DAGSTER_URL: postgresql+psycopg2://dagster:${DAGSTER_PASSWORD:?run ./make-env}@platform:5432/dagster

x-readers: &readers
  KH_PLATFORM_READER_URL: postgresql://kh_reader:${READER_PASSWORD:?run ./make-env}@platform:5432/platform
  KH_KNOWLEDGE_READER_URL: postgresql://kh_reader:${READER_PASSWORD:?run ./make-env}@knowledge:5432/knowledge

x-workers: &workers
  KH_PLATFORM_WORKER_URL: postgresql://kh_worker:${WORKER_PASSWORD:?run ./make-env}@platform:5432/platform
  KH_KNOWLEDGE_WORKER_URL: postgresql://kh_worker:${WORKER_PASSWORD:?run ./make-env}@knowledge:5432/knowledge

x-services: &services
  PULLMD_SERVICE_URL: http://pullmd:3000
  PULLMD_API_TOKEN: ${PULLMD_API_TOKEN:?run ./make-env}
  DOCLING_API_KEY: ${DOCLING_API_KEY:?run ./make-env}

x-set-up: &set-up
  setup: {condition: service_completed_successfully}

services:
  platform:
    <<: *postgres
    environment:
      POSTGRES_DB: platform
      POSTGRES_USER: kh_owner
      POSTGRES_PASSWORD: ${OWNER_PASSWORD:?run ./make-env}
      DAGSTER_PASSWORD: ${DAGSTER_PASSWORD:?run ./make-env}
    volumes:
      - platform:/var/lib/postgresql
      - ./dagster-storage.sql:/docker-entrypoint-initdb.d/dagster-storage.sql:ro
    healthcheck: &postgres-health
      <<: *timing
      # Over TCP, since the image's first, temporary server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kh_owner, --dbname, postgres]

  knowledge:
    <<: *postgres
    # A failed statement can quote a document, so errors stay out of the server's log.
    command: [postgres, -c, shared_buffers=512MB, -c, maintenance_work_mem=1GB, -c, log_min_messages=fatal,
              -c, log_min_error_statement=panic]
    shm_size: 2g  # a parallel index build keeps maintenance_work_mem here
    environment:
      POSTGRES_DB: knowledge
      POSTGRES_USER: kh_owner
      POSTGRES_PASSWORD: ${OWNER_PASSWORD:?run ./make-env}
    volumes: ["knowledge:/var/lib/postgresql"]
    healthcheck: *postgres-health

  # Migrates and records kh.yaml. No other service has that file, or the owner's login.
  setup:
    <<: *hub
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    pull_policy: build
    restart: "no"
    command: [kh, up]
    env_file: hub.env
    environment:
      <<: [*dagster, *readers, *workers, *services]
      KH_ID_KEY: &id-key ${KH_ID_KEY:?run ./make-env}
      KH_PLATFORM_URL: postgresql://kh_owner:${OWNER_PASSWORD:?run ./make-env}@platform:5432/platform
      KH_KNOWLEDGE_URL: postgresql://kh_owner:${OWNER_PASSWORD:?run ./make-env}@knowledge:5432/knowledge
    volumes:
      - ./kh.yaml:/hub/kh.yaml:ro
      - ${DOCUMENTS:?set it in .env}:/hub/documents:ro
      - state:/hub/.kh
      - models:/home/kh/.cache
    depends_on:
      platform: {condition: service_healthy}
      knowledge: {condition: service_healthy}

  # The code location. Sensors and runs are carried out here.
  code:
    <<: *hub
    command: [dagster, api, grpc, --host, 0.0.0.0, --port, "4000", --module-name, kh_app.definitions]
    env_file: hub.env
    environment:
      <<: [*dagster, *readers, *workers, *services]
      KH_ID_KEY: *id-key
      KH_EXECUTOR: ${KH_EXECUTOR:-in_process}
      KH_SHARDS: ${KH_SHARDS:-1}
      KH_UI_URL: &ui-url ${KH_UI_URL:-http://127.0.0.1:3000}
      KH_INSPECTOR_URL: ${KH_INSPECTOR_URL:-http://127.0.0.1:3001}
    volumes:
      - ${DOCUMENTS:?set it in .env}:/hub/documents:ro
      - state:/hub/.kh
      - models:/home/kh/.cache
    networks: [hub, relays]
    depends_on: *set-up
    healthcheck:
      <<: *timing
      test: [CMD, dagster, api, grpc-health-check, --port, "4000"]

  webserver:
    <<: *hub
    command: [dagster-webserver, --host, 0.0.0.0, --port, "3000", --workspace, /hub/workspace.yaml]
    environment: *dagster
    volumes: ["./workspace.yaml:/hub/workspace.yaml:ro"]
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      code: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/server_info')"]

  daemon:
    <<: *hub
    command: [dagster-daemon, run, --workspace, /hub/workspace.yaml]
    environment: *dagster
    volumes: ["./workspace.yaml:/hub/workspace.yaml:ro"]
    depends_on:
      code: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, dagster-daemon, liveness-check]

  serve:
    <<: *hub
    command: [kh, serve, --host, 0.0.0.0, --port, "8000"]
    env_file: serve.env
    environment: *readers
    volumes: ["models:/home/kh/.cache"]
    ports: ["127.0.0.1:8000:8000"]
    depends_on: *set-up
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]

  inspector:
    <<: *hub
    command: [kh, inspector, --host, 0.0.0.0, --port, "3001"]
    env_file: hub.env
    environment:
      <<: [*readers, *workers, *services]
      KH_INSPECTOR_PASSWORD: ${INSPECTOR_PASSWORD:?run ./make-env}
      KH_UI_URL: *ui-url
    volumes: ["models:/home/kh/.cache"]
    ports: ["127.0.0.1:3001:3001"]
    depends_on: *set-up
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3001/style.css')"]

  # PullMD and Docling read what strangers wrote, and the code location's port has no login. A network carries
  # connections both ways, so each of the two is reached through a relay, which answers to its name.
  pullmd-relay:
    <<: *hub
    command: [socat, "TCP-LISTEN:3000,fork,reuseaddr,backlog=128", "TCP:behind-relay:3000"]
    networks: {relays: {aliases: [pullmd]}, pages: {}}
    depends_on: [pullmd]
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/')"]

  docling-relay:
    <<: *hub
    profiles: [docling]
    command: [socat, "TCP-LISTEN:5001,fork,reuseaddr,backlog=128", "TCP:behind-relay:5001"]
    networks: {relays: {aliases: [docling]}, conversion: {}}
    depends_on: [docling]
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5001/ready')"]

  pullmd:
    <<: *service
    image: aeternalabshq/pullmd:3.5.0
    environment:
      PULLMD_AUTH_MODE: single-admin
      PULLMD_ADMIN_EMAIL: admin@pullmd.invalid
      PULLMD_ADMIN_PASSWORD: ${PULLMD_ADMIN_PASSWORD:?run ./make-env}
      PULLMD_AUTH_TOKEN: ${PULLMD_API_TOKEN:?run ./make-env}
      DISABLE_PUBLIC_HISTORY: "true"
      CACHE_DB: /data/cache.db
      TRAFILATURA_URL: http://trafilatura:8001/extract
      PLAYWRIGHT_URL: http://playwright:8002/render
    volumes: ["pullmd:/data"]
    networks: {pages: {aliases: [behind-relay]}, rendering: {}}
    depends_on:
      trafilatura: {condition: service_healthy}
      playwright: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:3000/"]

  trafilatura:
    <<: *service
    image: aeternalabshq/pullmd-trafilatura:3.5.0
    networks: [rendering]
    healthcheck:
      <<: *timing
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/health')"]

  playwright:
    <<: *service
    image: aeternalabshq/pullmd-playwright:3.5.0
    init: true
    shm_size: 1g
    networks: [rendering]
    healthcheck:
      <<: *timing
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8002/health')"]

  docling:
    <<: *service
    profiles: [docling]
    image: ${DOCLING_REGISTRY:-set-docling-registry.invalid}/docling-project/docling-serve-cpu:v1.29.0
    environment:
      DOCLING_SERVE_API_KEY: ${DOCLING_API_KEY:?run ./make-env}
    networks: {conversion: {aliases: [behind-relay]}}
    healthcheck:
      <<: *timing
      # Unlike /health, this waits for the models, and fails once the queue has stopped.
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5001/ready')"]

networks:
  hub:
  relays: {internal: true}
  pages: {internal: true}
  rendering:
  conversion: {internal: true}  # the image holds Docling's models

volumes:
  platform:
  knowledge:
  state:
  models:
  pullmd:
