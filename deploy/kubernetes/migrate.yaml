apiVersion: batch/v1
kind: Job
metadata:
  name: govern-migrate
  labels:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: migrate
spec:
  backoffLimit: 3
  # A Job cannot be changed, so it must be gone before the next version is applied.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: govern
        app.kubernetes.io/component: migrate
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Otherwise the Service govern-api would set variables named GOVERN_API_*.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: migrate
          image: govern
          command: [govern, migrate]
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
              cpu: 100m
              memory: 64Mi
            limits:
              memory: 256Mi
