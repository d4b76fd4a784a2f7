# Kafka, Redis, workers and the live page, reachable from this machine only.
#   docker compose up --build --scale worker=3
name: fairstars

x-fairstars: &fairstars
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
    interval: 10s
    timeout: 5s
    start_period: 60s

x-servers: &servers
  FAIRSTARS_KAFKA: kafka:19092
  FAIRSTARS_REDIS_URL: redis://redis:6379/0

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:${KAFKA_PORT:-9092},INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s

  redis:
    image: valkey/valkey:8
    restart: unless-stopped
    command: valkey-server --appendonly yes --appendfsync everysec --maxmemory-policy noeviction
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

  # It publishes no port, so that any number can run. The first to start creates the topics.
  worker:
    <<: *fairstars
    command: [worker]
    stop_grace_period: 15s
    environment:
      <<: *servers
      FAIRSTARS_METRICS_HOST: 0.0.0.0
      FAIRSTARS_METRICS_PORT: 8000

  # Without FAIRSTARS_TOKEN, each start makes a token: `docker compose exec serve cat token`.
  serve:
    <<: *fairstars
    ports: ["127.0.0.1:${SERVE_PORT:-8000}:8000"]
    environment:
      <<: *servers
      FAIRSTARS_TOKEN: ${FAIRSTARS_TOKEN:-}
    entrypoint: [sh, -ec]
    command:
      - |
        if [ -z "$$FAIRSTARS_TOKEN" ]; then
          export FAIRSTARS_TOKEN=$$(python -c 'import secrets; print(secrets.token_urlsafe())')
          (umask 077; echo "$$FAIRSTARS_TOKEN" > token)
        fi
        exec fairstars serve --host 0.0.0.0 --port 8000

volumes:
  kafka:
  redis:
