# One Redis, for the gateway's pods alone. To use a managed one, remove this file and change cluster.redis.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: manifold-redis
spec:
  replicas: 1
  strategy: { type: Recreate } # two at once could give a caller two owners
  selector:
    matchLabels: { app.kubernetes.io/name: manifold-redis }
  template:
    metadata:
      labels: { app.kubernetes.io/name: manifold-redis }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: redis
          image: redis:7.2-alpine
          # It holds blocks, linked accounts and sign-ins, so it logs each write and evicts nothing.
          command:
            - sh
            - -c
            - >-
              exec redis-server --appendonly yes --save "" --maxmemory 256mb --maxmemory-policy noeviction
              --requirepass "${REDISCLI_AUTH:?}"
          workingDir: /data
          volumeMounts: [{ name: data, mountPath: /data }]
          env:
            - name: REDISCLI_AUTH
              valueFrom: { secretKeyRef: { name: manifold, key: REDIS_PASSWORD } }
          ports: [{ name: redis, containerPort: 6379 }]
          readinessProbe:
            exec: { command: [sh, -c, redis-cli ping | grep -q PONG] }
            periodSeconds: 2
          livenessProbe:
            tcpSocket: { port: redis }
          resources: # twice maxmemory, since Redis forks to compact its file
            requests: { cpu: 100m, memory: 512Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: data, persistentVolumeClaim: { claimName: manifold-redis } }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: manifold-redis
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 2Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: manifold-redis
spec:
  selector: { app.kubernetes.io/name: manifold-redis }
  ports: [{ name: redis, port: 6379, targetPort: redis }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: manifold-redis
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: manifold-redis }
  policyTypes: [Ingress]
  ingress:
    - from: [{ podSelector: { matchLabels: { app.kubernetes.io/name: manifold } } }]
      ports: [{ port: 6379 }]
