# The three passwords come from docker/.env; docs/deploying.md shows how to make it.
name: essaymark

x-essaymark: &essaymark
  build:
    context: ..
    dockerfile: docker/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ESSAYMARK_DATABASE_URL: postgresql://essaymark:${POSTGRES_PASSWORD:?}@postgres:5432/essaymark
    ESSAYMARK_REDIS_URL: &redis-url redis://:${REDIS_PASSWORD:?}@redis:6379/0
    ESSAYMARK_FLOWER_URL: ${ESSAYMARK_FLOWER_URL:-http://127.0.0.1:5555}
    ESSAYMARK_RETENTION_DAYS: ${ESSAYMARK_RETENTION_DAYS:-}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-checked: &checked
  interval: 10s
  timeout: 5s
  start_period: 60s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    stop_grace_period: 2m
    environment:
      POSTGRES_USER: essaymark
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    command:
      - postgres
      - --max_connections=200
      - --shared_buffers=256MB
      - --max_wal_size=2GB
      - --default_toast_compression=lz4
      # A failed statement's text, parameters and context can all hold an essay.
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
      - --log_parameter_max_length=0
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *checked
      test: [CMD, pg_isready, --host=127.0.0.1, --username=essaymark]

  # It holds only wake-ups, which the workers send again, so it has no volume.
  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, /etc/redis.conf]
    configs: [{source: redis, target: /etc/redis.conf}]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      <<: *checked
      test: [CMD, redis-cli, -e, ping]

  migrate:
    <<: *essaymark
    restart: "no"
    command: [essaymark, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *essaymark
    command: [python, -m, essaymark_api, --host=0.0.0.0, --port=8000]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *checked
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')

  worker:
    <<: *essaymark
    command: [python, -m, essaymark_worker, --ready-file=/dev/shm/ready]
    volumes: ["knowledge:/var/lib/essaymark", "encoders:/var/cache/essaymark/encoders"]
    healthcheck:
      <<: *checked
      test: [CMD, sh, -c, find /dev/shm/ready -mmin -1 | grep -q .]

  flower:
    <<: *essaymark
    command: [celery, flower, --address=0.0.0.0, --port=5555, --read-only, --max-tasks=10000]
    environment:
      CELERY_BROKER_URL: *redis-url
      FLOWER_BASIC_AUTH: essaymark:${FLOWER_PASSWORD:?}
    ports: ["127.0.0.1:5555:5555"]
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      <<: *checked
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')

configs:
  redis:
    content: |
      requirepass ${REDIS_PASSWORD:?}
      save ""

volumes:
  postgres:
  knowledge:
  encoders:
