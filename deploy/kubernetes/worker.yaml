# Needs a Secret named moodline; see docs/operations.md. For CPU workers, use the image without
# -cuda and remove the nvidia.com/gpu lines.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: moodline-worker
  labels: { app: moodline-worker }
spec:
  selector:
    matchLabels: { app: moodline-worker }
  strategy:
    # A surge would wait for a spare GPU. The other workers take over meanwhile.
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  template:
    metadata:
      labels: { app: moodline-worker }
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named moodline would set MOODLINE_ variables
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: moodline:0.1.0-cuda
          args: [worker]
          envFrom:
            - secretRef: { name: moodline }
          env:
            - { name: MOODLINE_METRICS_HOST, value: 0.0.0.0 }
            - { name: MOODLINE_METRICS_PORT, value: "9400" }
          ports:
            - { name: metrics, containerPort: 9400 }
          startupProbe:
            httpGet: { path: /ready, port: metrics }
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /ready, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /live, port: metrics }
            periodSeconds: 10
            timeoutSeconds: 3
          resources:
            requests: { cpu: "1", memory: 3Gi, nvidia.com/gpu: 1 }
            limits: { memory: 3Gi, nvidia.com/gpu: 1 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: moodline-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: moodline-worker }
