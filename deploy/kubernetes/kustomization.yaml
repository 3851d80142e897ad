# Replicas with Redis. No cluster has run these files. See docs/guides/team.md.
# Push the image, name it below, and edit gateway.yaml. Then, from the repository's root:
#
#   deploy/compose/make-env.sh   # no secret has a default
#   kubectl create namespace manifold
#   kubectl -n manifold create secret generic manifold --from-env-file=deploy/compose/.env
#   kubectl apply -k deploy/kubernetes
#
# - It needs a default storage class, and the metrics server for scaling.
# - Point an ingress with TLS at the Service "manifold", port 8931, for every path. It needs the header sizes of
#   ../compose/nginx.conf. Have Prometheus scrape each pod with SCRAPE_KEY.
# - Pods reload an applied config within a minute or two. A changed Secret needs
#   `kubectl -n manifold rollout restart statefulset manifold`.
# - Each pod has its own audit volume, and refuses calls when that is full, so set audit.retain.
#   For one log, set audit.stdout and collect it.
# - The autoscaler does not count server processes. For those, set minReplicas, the memory and limits.instances,
#   and leave room for the callers of a pod that fails.
# - Back up the claim "manifold-redis", with CLUSTER_SECRET. Traffic to Redis and between pods is not encrypted.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: manifold
resources: [manifold.yaml, scaling.yaml, redis.yaml]
images:
  - { name: manifold, newName: registry.example.com/manifold, newTag: 0.1.0 }
configMapGenerator:
  - name: manifold
    files: [gateway.yaml]
    # The name stays the same, so an edit reloads the pods and does not replace them.
    options: { disableNameSuffixHash: true }
