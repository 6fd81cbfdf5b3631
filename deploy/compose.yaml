# Govern on one machine. docs/deploy.md has the steps.

x-govern: &govern
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    # Repeats the Dockerfile's defaults: docker-compose 1 passes an unset argument as "".
    args:
      GO_IMAGE: ${GO_IMAGE:-golang:1.26}
      BASE_IMAGE: ${BASE_IMAGE:-scratch}
      VERSION: ${VERSION:-dev}
  environment:
    DATABASE_URL: postgres://govern@postgres/govern?sslmode=disable
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    GOVERN_ENCRYPTION_KEYS: ${GOVERN_ENCRYPTION_KEYS:?set it in deploy/.env to the output of openssl rand -base64 32}
    GOVERN_ALLOW_NETWORKS:
    GOVERN_RETENTION:
    GOVERN_LOG_LEVEL:
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *govern
  restart: unless-stopped
  # A stop takes at most GOVERN_DELIVERY_TIMEOUT + 15 s.
  stop_grace_period: 35s
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:17}
    # Each process opens up to 16 connections; the default of 100 would stop at five workers.
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: govern
      # The images keep their data in one place up to 17 and in another from 18 on. All take a place of our own.
      PGDATA: /pgdata
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - postgres:/pgdata
    shm_size: 256m
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      # Over TCP: while the image initialises, a temporary server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, govern]
      interval: 2s
      start_period: 1m

  migrate:
    <<: *govern
    command: [govern, migrate]
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *server
    command: [api]
    ports:
      # Plain HTTP, so loopback only: put TLS in front of it.
      - 127.0.0.1:${GOVERN_PORT:-8080}:8080

  worker:
    <<: *server
    command: [worker]

volumes:
  postgres:
