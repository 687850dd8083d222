# Keepyard with Postgres and Meilisearch. Nothing here needs editing; see docs/hosting/install.md.
#
#   docker compose up -d                                                                   on http://localhost:8420
#   KEEPYARD_PUBLIC_URL=https://notes.example.org docker compose --profile tls up -d       with automatic TLS
#
# Put any KEEPYARD_* setting in a file named .env beside this one.
name: keepyard

x-keepyard: &keepyard
  build:
    context: .
    dockerfile: deploy/Dockerfile
    args:
      EXTRAS: ${KEEPYARD_EXTRAS-semantic}

x-lasting: &lasting
  restart: unless-stopped
  logging:
    driver: local

services:
  secrets:
    <<: *keepyard
    entrypoint: [keepyard-secrets, /secrets]
    network_mode: none
    restart: "no"
    healthcheck:
      disable: true
    volumes:
      - secrets:/secrets

  keepyard:
    <<: [*keepyard, *lasting]
    env_file:
      - path: .env
        required: false
    environment:
      KEEPYARD_PUBLIC_URL: ${KEEPYARD_PUBLIC_URL:-http://localhost:8420}
      # The range from which Docker numbers its networks.
      KEEPYARD_TRUSTED_PROXIES: ${KEEPYARD_TRUSTED_PROXIES:-172.16.0.0/12}
      KEEPYARD_DATABASE_URL: postgresql://keepyard@postgres/keepyard
      KEEPYARD_DATABASE_PASSWORD_FILE: /secrets/postgres-password
      KEEPYARD_MEILI_URL: http://meilisearch:7700
      KEEPYARD_MEILI_KEY_FILE: /secrets/meilisearch-key
      # Its models are downloaded once, into the home folder, which is the cache volume.
      KEEPYARD_SEMANTIC: ${KEEPYARD_SEMANTIC:-startup}
    ports:
      - ${KEEPYARD_PUBLISH:-127.0.0.1:8420}:8420
    volumes:
      - data:/data
      - cache:/cache
      - secrets:/secrets:ro
    networks: [front, back]
    cap_drop: [ALL]
    stop_grace_period: 45s
    healthcheck:
      test: [CMD, keepyard-ready]
      interval: 15s
      timeout: 10s
      start_period: 60s
    depends_on:
      secrets:
        condition: service_completed_successfully
      postgres:
        condition: service_healthy
      # Search works without it, so a slow start of Meilisearch holds nothing up.
      meilisearch:
        condition: service_started

  postgres:
    <<: *lasting
    image: postgres:17.10-bookworm
    environment:
      POSTGRES_USER: keepyard
      POSTGRES_DB: keepyard
      POSTGRES_PASSWORD_FILE: /secrets/postgres-password
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    networks: [back]
    shm_size: 256m
    healthcheck:
      # Over TCP, because the temporary server of the first start listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=keepyard]
      interval: 5s
      timeout: 5s
      start_period: 60s
    depends_on:
      secrets:
        condition: service_completed_successfully

  meilisearch:
    <<: *lasting
    image: getmeili/meilisearch:v1.54.0
    command:
      - sh
      - -ec
      # No purge could reach the folder of another version, so it is deleted.
      - |
        for old in "$${MEILI_DB_PATH%/*}"/v[0-9]*; do [ "$$old" = "$$MEILI_DB_PATH" ] || rm -rf "$$old"; done
        MEILI_MASTER_KEY=$$(cat /secrets/meilisearch-key); export MEILI_MASTER_KEY
        exec meilisearch
    environment:
      MEILI_ENV: production
      MEILI_NO_ANALYTICS: "true"
      # At INFO it logs what people search for.
      MEILI_LOG_LEVEL: WARN
      # One version cannot open another's files. Keepyard fills an empty Meilisearch by itself.
      MEILI_DB_PATH: /meili_data/v1.54.0
    volumes:
      - meilisearch:/meili_data
      - secrets:/secrets:ro
    networks: [back]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7700/health"]
      interval: 15s
      timeout: 5s
      start_period: 30s
    depends_on:
      secrets:
        condition: service_completed_successfully

  caddy:
    <<: *lasting
    image: caddy:2.11.2-alpine
    profiles: [tls]
    environment:
      KEEPYARD_PUBLIC_URL: ${KEEPYARD_PUBLIC_URL:-https://localhost}
    ports:
      - 80:80
      - 443:443
      - 443:443/udp
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    networks: [front]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 15s
      timeout: 5s
    depends_on: [keepyard]

networks:
  front:
  back:
    internal: true

volumes:
  data:
  cache:
  secrets:
  postgres:
  meilisearch:
  caddy:
