# Two API replicas and two workers, with PostgreSQL, Temporal and Prometheus. See docs/containers.md.
name: pilothouse-cluster

x-member: &member
  image: pilothouse:cluster
  build:
    context: ..
    args:
      EXTRAS: ${EXTRAS:-postgres,temporal}
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  environment:
    PILOTHOUSE_DB: postgresql://pilothouse:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, with letters and digits only}@postgres/pilothouse
    PILOTHOUSE_TEMPORAL: temporal:7233
    PILOTHOUSE_JOURNAL_KEY: ${PILOTHOUSE_JOURNAL_KEY:?Set PILOTHOUSE_JOURNAL_KEY to a long random text, and keep it}
    PILOTHOUSE_ADMIN_KEY: ${PILOTHOUSE_ADMIN_KEY:?Set PILOTHOUSE_ADMIN_KEY to a long random text}
  volumes:
    - ${PROJECT:?Set PROJECT to the full path of the folder with pilothouse.yaml}:/project:ro
  depends_on:
    postgres: {condition: service_healthy}
    temporal: {condition: service_healthy}

services:
  api:
    <<: *member
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000-8001:8000"]
    deploy: {replicas: 2}

  worker:
    <<: *member
    command: [worker, --metrics, "0.0.0.0:9464"]
    deploy: {replicas: 2}
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 9464), 4)"]

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: pilothouse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    configs:
      - {source: pgvector, target: /docker-entrypoint-initdb.d/pgvector.sql}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pilothouse]
      interval: 2s
      retries: 30

  # Temporal's development server. It only schedules, and is told again of whatever it forgets.
  temporal:
    image: temporalio/temporal:latest
    restart: unless-stopped
    command: [server, start-dev, --ip, 0.0.0.0, --port, "7233", --headless]
    healthcheck:
      test: [CMD, temporal, operator, cluster, health, --address, "127.0.0.1:7233"]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:latest
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

configs:
  pgvector:
    content: CREATE EXTENSION vector;

volumes:
  postgres:
  prometheus:
