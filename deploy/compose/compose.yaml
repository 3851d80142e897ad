# Replicas behind nginx, with Redis, Prometheus and Grafana. No container engine has run this file. See docs/guides/team.md.
#
#   ./make-env.sh                  # random secrets, in .env: none has a default
#   docker compose up -d --build   # add --scale manifold=3 for more than two
#
#   MCP        http://localhost:8931/mcp   CLIENT_KEY
#   Dashboard  http://localhost:8931       ADMIN_KEY
#   Grafana    http://localhost:3000       admin and GRAFANA_PASSWORD
#
# - Edit config/gateway.yaml. A new variable also needs a line under `environment` here.
# - Give each person a key or a sign-in: all who share a key are one caller, whom one replica serves.
# - Before you publish the port beyond loopback, add TLS to nginx.conf and set PUBLIC_URL.
#   Traffic to Redis and between replicas is not encrypted.
# - Back up the `redis` and `audit` volumes, with CLUSTER_SECRET and AUDIT_KEY.
#   `docker compose exec manifold manifold audit verify` checks all replicas' logs.
# - Prometheus evaluates the alerts and Grafana lists them. To be notified, add an Alertmanager.
name: manifold

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

services:
  manifold:
    <<: *hardened
    build: ../..
    deploy: { replicas: 2 }
    read_only: true
    tmpfs: [/tmp, "/home/node:uid=1000,gid=1000,exec"] # npx keeps packages in the home folder
    stop_grace_period: 60s # longer than limits.drain
    environment:
      MANIFOLD_CONFIG: /etc/manifold/gateway.yaml
      PUBLIC_URL: ${PUBLIC_URL:-http://localhost:8931}
      REDIS_PASSWORD: ${REDIS_PASSWORD:?run ./make-env.sh}
      CLUSTER_SECRET: ${CLUSTER_SECRET:?run ./make-env.sh}
      AUDIT_KEY: ${AUDIT_KEY:?run ./make-env.sh}
      ADMIN_KEY: ${ADMIN_KEY:?run ./make-env.sh}
      CLIENT_KEY: ${CLIENT_KEY:?run ./make-env.sh}
      SCRAPE_KEY: ${SCRAPE_KEY:?run ./make-env.sh}
    volumes:
      - ./config:/etc/manifold:ro # the folder, because a mounted file misses an editor's save by rename
      - audit:/var/log/manifold
    networks: [front, coordination, monitoring]
    depends_on:
      redis: { condition: service_healthy }

  nginx:
    <<: *hardened
    image: nginxinc/nginx-unprivileged:1.28-alpine
    read_only: true
    tmpfs: [/tmp]
    ulimits: { nofile: 65536 }
    ports: ["127.0.0.1:8931:8080"] # plain HTTP: add TLS before you publish it further
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    networks: [front]
    depends_on:
      manifold: { condition: service_healthy }

  redis:
    <<: *hardened
    image: redis:7.2-alpine
    user: redis
    read_only: true
    # It holds blocks, linked accounts and sign-ins, so it logs each write and evicts nothing.
    command:
      - sh
      - -c
      - exec redis-server --appendonly yes --save "" --maxmemory-policy noeviction --requirepass "$$REDISCLI_AUTH"
    working_dir: /data
    volumes: ["redis:/data"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run ./make-env.sh}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
    networks: [coordination]

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [scrape_key]
    networks: [monitoring] # no port is published, as it asks for no login

  grafana:
    <<: *hardened
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-env.sh}
      GF_SECURITY_SECRET_KEY: ${GRAFANA_SECRET:?run ./make-env.sh}
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/manifold.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/manifold.yml:ro
      - ../grafana:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    networks: [monitoring]

secrets:
  scrape_key: { environment: SCRAPE_KEY }

networks:
  front:
    ipam: { config: [{ subnet: 172.29.89.0/24 }] } # as in http.trustProxy
  coordination: { internal: true }
  monitoring: {}

volumes:
  audit: {}
  redis: {}
  prometheus: {}
  grafana: {}
