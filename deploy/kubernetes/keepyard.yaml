apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: keepyard-data
spec:
  # docs/hosting/scaling.md lists what this file system has to guarantee.
  storageClassName: shared-posix
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: keepyard
spec:
  replicas: 2
  # A new version may migrate the schema, which the old one must not go on using.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: keepyard}
  template:
    metadata:
      labels: {app: keepyard}
    spec:
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      # Otherwise the Service named keepyard would set KEEPYARD_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: keepyard}
      containers:
        - name: keepyard
          image: keepyard
          envFrom:
            - configMapRef: {name: keepyard}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /volume}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
            - {name: secrets, mountPath: /secrets, readOnly: true}
          ports:
            - {name: http, containerPort: 8420}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 8
          lifecycle:
            # The ingress needs a moment to stop sending requests here.
            preStop:
              exec:
                command: [sleep, "5"]
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: keepyard-data}
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        - name: secrets
          secret: {secretName: keepyard, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: keepyard
spec:
  selector: {app: keepyard}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keepyard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: keepyard}
