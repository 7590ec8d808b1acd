# A cluster of three nodes. docs/deploy.md makes the Secret that it needs.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: muster
spec:
  replicas: 3
  serviceName: muster-peers
  # No node is ready until the cluster is founded, so none may wait for another to be.
  podManagementPolicy: Parallel
  # A node is ready before it has caught up. An update gives it this long before it takes the next.
  minReadySeconds: 30
  selector:
    matchLabels: {app.kubernetes.io/name: muster}
  template:
    metadata:
      labels: {app.kubernetes.io/name: muster}
    spec:
      automountServiceAccountToken: false
      # They would be variables that start with MUSTER_, as the settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: {app.kubernetes.io/name: muster}
      containers:
        - name: muster
          image: muster:0.1.0
          args:
            - serve
            - --config=/etc/muster/muster.json
            # The top of a volume may hold lost+found.
            - --data=/var/lib/muster/data
            - --bind=0.0.0.0
            - --advertise=$(POD_NAME).muster-peers:7713
            - --peers=muster-0.muster-peers:7713,muster-1.muster-peers:7713,muster-2.muster-peers:7713
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: resp, containerPort: 7711}
            - {name: http, containerPort: 7712}
            - {name: cluster, containerPort: 7713}
          # These paths need no token, and the kubelet checks no certificate.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The Service sends new connections here for a moment after the pod is told to stop.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/muster}
            - {name: secrets, mountPath: /etc/muster, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: muster, defaultMode: 288}  # 0440
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
# Gives each node its name.
apiVersion: v1
kind: Service
metadata:
  name: muster-peers
spec:
  clusterIP: None
  # Nodes become ready by finding each other.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: muster}
  ports:
    - {name: cluster, port: 7713, targetPort: cluster}
---
# For clients and workers.
apiVersion: v1
kind: Service
metadata:
  name: muster
spec:
  selector: {app.kubernetes.io/name: muster}
  ports:
    - {name: resp, port: 7711, targetPort: resp}
    - {name: http, port: 7712, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muster
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: muster}
