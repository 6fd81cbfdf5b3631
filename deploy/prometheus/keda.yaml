# Scales the Deployment in ../kubernetes/worker.yaml on the backlog. It needs KEDA, and a
# Prometheus that scrapes the pods' "metrics" port. Remove `replicas` from that Deployment.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: govern-worker
  labels:
    app.kubernetes.io/name: govern
    app.kubernetes.io/component: worker
spec:
  scaleTargetRef:
    name: govern-worker
  # Never zero: workers also expire proposals and probe the hosts that are down.
  minReplicaCount: 2
  # Each worker takes up to about 16 of PostgreSQL's max_connections, and
  # has GOVERN_SINK_CONCURRENCY attempts of its own in flight to each host.
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # More workers would not help a host that is down, or proposals that are held.
        query: max(govern_backlog{host_state="up"} - govern_backlog_held{host_state="up"})
        threshold: "2000" # waiting proposals for each worker
        # With the database away the gauge is absent, which must not read as an empty backlog.
        ignoreNullValues: "false"
