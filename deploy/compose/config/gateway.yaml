# Replace the example servers with your own. Running replicas reload this file.
servers:
  users:
    command: node
    args: [/app/dist/examples/users.js]
    allowTools: [query_user]
    isolation: shared # it keeps nothing for a caller, so one process serves them all

http:
  publicUrl: ${PUBLIC_URL}
  trustProxy: [172.29.89.0/24] # the network that nginx is on

auth:
  keys:
    - { name: admin, key: "${ADMIN_KEY}" }
    - { name: client, key: "${CLIENT_KEY}" }
    - { name: prometheus, key: "${SCRAPE_KEY}" }
  admins: ["key:admin"]
  scrapers: ["key:prometheus"]
  # To sign people in, add oidc: see docs/guides/team.md. Sign-ins and links are encrypted with cluster.secret, or auth.secret if set.

cluster:
  redis: redis://:${REDIS_PASSWORD}@redis:6379
  secret: ${CLUSTER_SECRET}
  advertise: http://${HOSTNAME}:8931 # Docker resolves a container's host name

audit:
  dir: /var/log/manifold
  hmacKey: ${AUDIT_KEY}

limits:
  drain: 20s
