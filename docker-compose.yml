# A whole installation on one machine. docs/deploy.md says how to start it.
name: glovebox

x-glovebox: &glovebox
  image: ${GLOVEBOX_IMAGE:-glovebox:local}
  # A name without a registry could be anyone's.
  pull_policy: never
  restart: unless-stopped
  logging: &logging {driver: local}

x-unprivileged: &unprivileged
  <<: *glovebox
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-shared: &shared
  GLOVEBOX_OWN_RANGES: ${GLOVEBOX_OWN_RANGES:-}
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://jaeger:4318/v1/traces

x-installation: &installation
  GLOVEBOX_DATABASE_URL: postgres://glovebox:${POSTGRES_PASSWORD:?run deploy/compose/make-env.sh}@postgres/glovebox?sslmode=disable
  GLOVEBOX_ENCRYPTION_KEYS: ${GLOVEBOX_ENCRYPTION_KEYS:?run deploy/compose/make-env.sh}
  GLOVEBOX_OBJECT_STORE: s3://glovebox
  GLOVEBOX_S3_ENDPOINT: http://s3:8333
  GLOVEBOX_S3_ACCESS_KEY: glovebox
  GLOVEBOX_S3_SECRET_KEY: &s3-secret-key ${S3_SECRET_KEY:?run deploy/compose/make-env.sh}

x-service: &service
  <<: [*installation, *shared]
  GLOVEBOX_REDIS_URL: redis://:${REDIS_PASSWORD:?run deploy/compose/make-env.sh}@redis

x-health: &health {interval: 3s, timeout: 10s, retries: 5, start_period: 5m}

services:
  init:
    <<: *unprivileged
    command: [init]
    restart: "no"
    environment:
      <<: *installation
      GLOVEBOX_ADMIN_KEY: ${GLOVEBOX_ADMIN_KEY:?run deploy/compose/make-env.sh}
      GLOVEBOX_JOIN_TOKEN_FILE: /var/lib/glovebox/join-token
    volumes: ["join:/var/lib/glovebox"]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}

  scheduler:
    <<: *unprivileged
    command: [scheduler]
    environment:
      <<: *service
      GLOVEBOX_LISTEN: ":7071"
    healthcheck: {<<: *health, test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/7071"]}
    depends_on:
      init: {condition: service_completed_successfully}
      redis: {condition: service_healthy}

  gateway:
    <<: *unprivileged
    command: [gateway]
    environment:
      <<: *service
      GLOVEBOX_LISTEN: ":8080"
      GLOVEBOX_SCHEDULER: scheduler:7071
      GLOVEBOX_CACHE_DIR: /var/lib/glovebox
      GLOVEBOX_PUBLIC_URL: ${GLOVEBOX_PUBLIC_URL:-}
    ports: ["${GLOVEBOX_PUBLISH:-127.0.0.1:8080}:8080"]
    volumes: ["gateway-cache:/var/lib/glovebox"]
    # Open requests get 25 seconds.
    stop_grace_period: 30s
    healthcheck: {<<: *health, test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8080/readyz"]}
    depends_on:
      scheduler: {condition: service_healthy}

  agent:
    <<: *glovebox
    command: [agent]
    user: "0:0"
    privileged: true
    # With these two and a cgroup outside the container's, sandboxes outlive the container.
    pid: host
    cgroup: host
    environment:
      <<: *shared
      GLOVEBOX_LISTEN: ":7402"
      GLOVEBOX_ADVERTISE: agent:7402
      GLOVEBOX_SCHEDULER: scheduler:7071
      GLOVEBOX_JOIN_TOKEN_FILE: /var/lib/glovebox/join-token
      GLOVEBOX_DATA_DIR: /var/lib/glovebox-host
      GLOVEBOX_CGROUP_PARENT: /${COMPOSE_PROJECT_NAME}
    volumes:
      - join:/var/lib/glovebox:ro
      - /sys/fs/cgroup:/sys/fs/cgroup
      - type: bind
        source: ${GLOVEBOX_HOST_DIR:-/var/lib/glovebox-host}
        target: /var/lib/glovebox-host
        bind: {create_host_path: false}
    healthcheck: {<<: *health, test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/7402"]}
    depends_on:
      scheduler: {condition: service_healthy}

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17-alpine}
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: glovebox
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
      POSTGRES_INITDB_ARGS: --locale=C --encoding=UTF8
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    # Over TCP, since the server that sets up a new database answers on the socket.
    healthcheck: {<<: *health, test: [CMD, pg_isready, -h, 127.0.0.1, -U, glovebox]}

  redis:
    image: ${REDIS_IMAGE:-redis:7-alpine}
    restart: unless-stopped
    logging: *logging
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    tmpfs: [/data]
    healthcheck: {<<: *health, test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]}

  s3:
    image: ${SEAWEEDFS_IMAGE:-chrislusf/seaweedfs:4.18}
    restart: unless-stopped
    logging: *logging
    entrypoint: [weed, -logtostderr]
    # Its master, filer and volume server check no key, so they listen on loopback.
    command: >-
      server -dir /data -ip 127.0.0.1 -master.peers none -master.telemetry=false -master.volumeSizeLimitMB 1024
      -volume.max 0 -volume.preStopSeconds 0 -s3 -s3.ip.bind 0.0.0.0 -s3.iam=false -s3.port.iceberg 0
    environment:
      AWS_ACCESS_KEY_ID: glovebox
      AWS_SECRET_ACCESS_KEY: *s3-secret-key
    volumes: ["objects:/data"]
    stop_grace_period: 1m
    healthcheck: {<<: *health, test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8333/healthz"]}

  jaeger:
    image: ${JAEGER_IMAGE:-jaegertracing/jaeger:2.15.0}
    restart: unless-stopped
    logging: *logging

volumes:
  gateway-cache:
  join:
  objects:
  postgres:
