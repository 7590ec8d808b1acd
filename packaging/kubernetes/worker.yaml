# Workers for the queue `shout`. Put your own image, queue and command here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: muster-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: muster-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than --grace, so that the worker has time to give back the jobs that have not ended.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: muster:0.1.0
          args: [work, shout, --concurrency=4, --grace=30s, --, tr, a-z, A-Z]
          env:
            - {name: MUSTER_SERVER, value: "muster:7711"}
            - {name: MUSTER_TLS_CA, value: /etc/muster/ca.pem}
            - name: MUSTER_TOKEN
              valueFrom:
                secretKeyRef: {name: muster-worker, key: MUSTER_TOKEN}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: authority, mountPath: /etc/muster, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        # Only this file: whoever has a node's key can do everything.
        - name: authority
          secret:
            secretName: muster
            items: [{key: ca.pem, path: ca.pem}]
        - name: tmp
          emptyDir: {}
