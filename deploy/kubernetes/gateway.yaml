# Replace the example servers with your own. Running replicas reload this file.
servers:
  users:
    command: node
    args: [/app/dist/examples/users.js]
    allowTools: [query_user]
    isolation: shared # it keeps nothing for a caller, so one process serves them all

http:
  publicUrl: https://mcp.example.com # the name that clients use
  trustProxy: [] # your ingress's addresses, so that audit records name the client's

auth:
  keys:
    - { name: admin, key: "${ADMIN_KEY}" }
    - { name: client, key: "${CLIENT_KEY}" }
    - { name: prometheus, key: "${SCRAPE_KEY}" }
  admins: ["key:admin"]
  scrapers: ["key:prometheus"]
  # To sign people in, add oidc: see docs/guides/team.md. Sign-ins and links are encrypted with cluster.secret, or auth.secret if set.

cluster:
  redis: redis://:${REDIS_PASSWORD}@manifold-redis:6379
  secret: ${CLUSTER_SECRET}
  advertise: http://${POD_IP}:8931 # with IPv6: "http://[${POD_IP}]:8931"

audit:
  hmacKey: ${AUDIT_KEY}

limits:
  drain: 20s
  instances: 20 # server processes of about 35 MiB that fit in the pod's 1 GiB. Raise the two together.
