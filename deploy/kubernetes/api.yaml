apiVersion: apps/v1
kind: Deployment
metadata:
  name: govern-api
  labels:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: api
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: govern
      app.kubernetes.io/component: api
  template:
    metadata:
      labels:
        app.kubernetes.io/name: govern
        app.kubernetes.io/component: api
    spec:
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: govern
              app.kubernetes.io/component: api
      automountServiceAccountToken: false
      # Otherwise the Service govern-api would set variables named GOVERN_API_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: api
          image: govern
          command: [api]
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
            - name: http
              containerPort: 8080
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
          lifecycle:
            # Keeps serving until the Service has stopped sending requests here.
            preStop:
              sleep:
                seconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: govern-api
  labels:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: api
spec:
  selector:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: api
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: govern-api
  labels:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: api
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: govern
      app.kubernetes.io/component: api
