# DATABASE_URL and GOVERN_ENCRYPTION_KEYS come from the Secret "govern", which you create.
apiVersion: v1
kind: ConfigMap
metadata:
  name: govern
  labels:
    app.kubernetes.io/name: govern
data:
  GOVERN_API_ADDR: ":8080"
  GOVERN_METRICS_ADDR: ":9090"
  # Keep terminationGracePeriodSeconds more than 15 s above this.
  GOVERN_DELIVERY_TIMEOUT: 15s
