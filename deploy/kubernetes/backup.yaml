apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: keepyard-backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: keepyard-backup
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels: {app: keepyard-backup}
        spec:
          restartPolicy: Never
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
          containers:
            - name: backup
              # One file for each day of the week. A file is replaced only by a whole new one.
              command: [sh, -c, 'exec keepyard backup "/backups/keepyard-$(date +%a).tar.gz"']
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
                - {name: backups, mountPath: /backups}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: keepyard-data}
            - name: cache
              emptyDir: {}
            - name: tmp
              emptyDir: {}
            - name: secrets
              secret: {secretName: keepyard, defaultMode: 0440}
            - name: backups
              persistentVolumeClaim: {claimName: keepyard-backups}
