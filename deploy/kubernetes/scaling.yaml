apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: manifold
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: manifold }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: manifold
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: StatefulSet, name: manifold }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 50 } # of one core, which is all that the gateway's thread can use
  behavior:
    # Removing a pod ends its callers' server processes, so do it seldom.
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies: [{ type: Pods, value: 1, periodSeconds: 600 }]
