# docker build -t manifold .
# docker run -d --name manifold --restart unless-stopped --stop-timeout 30 -p 127.0.0.1:8931:8931 \
#   -v manifold:/var/lib/manifold -v "$PWD/config:/etc/manifold:ro" -e MANIFOLD_CONFIG=/etc/manifold/gateway.yaml manifold
# docker exec manifold cat /var/lib/manifold/tokens.json   # the generated tokens, unless the config has keys or OIDC
# docker exec manifold manifold dashboard --links          # a link that signs in to the dashboard
#
# No container engine has run this file. See docs/guides/team.md.
# - Put gateway.yaml in config/, readable by user 1000. Mount the folder, or a save by rename is not reloaded.
#   Without a config, the image serves two examples.
# - It listens on all interfaces, so `auth: none` is refused. A host name with dots must be that of http.publicUrl.
# - Allow 3 s more than limits.drain for stopping. Docker's default of 10 s is too short.
# - Replace the health check if you change the port or set http.tls.
# - It has Node and npx. For other servers, build on it and install them then, not at start.

FROM node:26-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The package's `prepare` script builds, and the sources are not here yet.
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build

FROM node:26-slim
# Node does not reap the orphans that servers leave behind, so it must not be process 1.
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
# The first holds tokens, the audit log and the catalog cache. The second is for an audit volume that replicas share.
RUN install -d -o 1000 -g 1000 -m 700 /var/lib/manifold /var/log/manifold
WORKDIR /app
# The bundle needs no node_modules; package.json marks it as ES modules.
COPY package.json gateway.yaml LICENSE ./
COPY --from=build /app/dist dist
RUN ln -s /app/dist/manifold.js /usr/local/bin/manifold
ENV NODE_ENV=production MANIFOLD_STATE_DIR=/var/lib/manifold MANIFOLD_HIDE_SECRETS=1
# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /var/lib/manifold
EXPOSE 8931
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8931/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["tini", "-s", "--", "manifold"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8931"]
