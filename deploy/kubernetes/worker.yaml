apiVersion: apps/v1
kind: Deployment
metadata:
  name: govern-worker
  labels:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: worker
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: govern
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: govern
        app.kubernetes.io/component: worker
    spec:
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: govern
              app.kubernetes.io/component: worker
      automountServiceAccountToken: false
      # Otherwise the Service govern-api would set variables named GOVERN_API_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: govern
          command: [worker]
          envFrom:
            - configMapRef:
                name: govern
            - secretRef:
                name: govern
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
            limits:
              memory: 1Gi
          ports:
            - name: metrics
              containerPort: 9090
          # /healthz does not ask the database, so an outage restarts nothing.
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 5
            timeoutSeconds: 5
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: govern-worker
  labels:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: govern
      app.kubernetes.io/component: worker
