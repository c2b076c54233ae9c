# Dogwatch on Temporal and PostgreSQL, with the sandbox as its core. See docs/operating/deploying.md.
name: dogwatch

x-dogwatch: &dogwatch
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

x-temporal-client: &temporal-client
  <<: *dogwatch
  environment:
    TEMPORAL_ADDRESS: temporal:7233
    TEMPORAL_NAMESPACE: default
  volumes:
    - ./deploy/dogwatch.yaml:/etc/dogwatch.yaml:ro
  depends_on:
    temporal-namespace: { condition: service_completed_successfully }
    sandbox: { condition: service_healthy }

x-job: &job
  image: temporalio/admin-tools:1.31.2
  restart: on-failure:5
  volumes:
    - ./deploy:/deploy:ro

x-checks: &checks
  interval: 5s
  timeout: 10s
  retries: 12
  start_period: 60s

services:
  postgresql:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-temporal}
    volumes:
      - postgresql:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      # Check over TCP, because the temporary server that runs during the first setup listens only on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]

  temporal-schema:
    <<: *job
    entrypoint: [/bin/sh, /deploy/create-schema.sh]
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:-temporal}
    depends_on:
      postgresql: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgresql
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD:-temporal}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/dogwatch.yaml
    volumes:
      - ./deploy/temporal.yaml:/etc/temporal/config/dynamicconfig/dogwatch.yaml:ro
    ports:
      - 127.0.0.1:7233:7233
    depends_on:
      temporal-schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *checks
      test: [CMD, nc, -z, 127.0.0.1, '7233']

  temporal-namespace:
    <<: *job
    entrypoint: [/bin/sh, /deploy/create-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.52.0
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # The UI is served over plain HTTP, where a browser may drop a secure cookie. The UI then cannot send a signal.
      TEMPORAL_CSRF_COOKIE_INSECURE: 'true'
    ports:
      - 127.0.0.1:8233:8080
    depends_on:
      temporal: { condition: service_healthy }

  sandbox:
    <<: *dogwatch
    command: [sandbox, --host, 0.0.0.0, --port, '9000', --data-dir, /data, --speed, '${DOGWATCH_SPEED:-1}']
    volumes:
      - sandbox:/data
    ports:
      - 127.0.0.1:9000:9000
    healthcheck:
      <<: *checks
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9000/healthz').then((r) => process.exit(r.ok ? 0 : 1))"]

  # The worker opens no port. The API's health check covers it: /readyz is 200 only while a Temporal worker answers.
  worker:
    <<: *temporal-client
    command: [worker, --config, /etc/dogwatch.yaml, --speed, '${DOGWATCH_SPEED:-1}']

  api:
    <<: *temporal-client
    # The API has no tokens here, so publish its port only on loopback.
    command:
      [
        api,
        --host,
        0.0.0.0,
        --port,
        '8080',
        --allow-anonymous,
        --config,
        /etc/dogwatch.yaml,
        --speed,
        '${DOGWATCH_SPEED:-1}',
      ]
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      <<: *checks
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]

volumes:
  postgresql:
  sandbox:
