# Govern on Kubernetes, beside a PostgreSQL of your own. docs/deploy.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - settings.yaml
  - migrate.yaml
  - api.yaml
  - worker.yaml
images:
  - name: govern
    newName: registry.example.com/govern
    newTag: dev
