# Set the image, the host name (here and in ingress.yaml) and the storage class in keepyard.yaml. See docs/hosting/scaling.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: keepyard
resources:
  - keepyard.yaml
  - postgres.yaml
  - meilisearch.yaml
  - ingress.yaml
  - backup.yaml
images:
  - name: keepyard
    newName: registry.example.org/keepyard
    newTag: 0.2.0
configMapGenerator:
  - name: keepyard
    literals:
      - KEEPYARD_PUBLIC_URL=https://notes.example.org
      - KEEPYARD_DATA=/volume/data
      - KEEPYARD_CACHE=/cache/keepyard
      - KEEPYARD_FIRST_ADMIN_PATH=/volume/data/first-admin.txt
      - KEEPYARD_DATABASE_URL=postgresql://keepyard@postgres/keepyard
      - KEEPYARD_DATABASE_PASSWORD_FILE=/secrets/postgres-password
      - KEEPYARD_MEILI_URL=http://meilisearch:7700
      - KEEPYARD_MEILI_KEY_FILE=/secrets/meilisearch-key
