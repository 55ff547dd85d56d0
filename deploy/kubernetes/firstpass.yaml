# Three stateless replicas on PostgreSQL. docs/deploying.md says how to make the Secret `firstpass`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: firstpass
data:
  # Running pods take up a change once Kubernetes has refreshed the file.
  config.toml: |
    [server]
    json_logs = true
    mirrors_max_mb = 8192
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firstpass
spec:
  replicas: 3
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: firstpass
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firstpass
    spec:
      automountServiceAccountToken: false
      # The Service would otherwise add FIRSTPASS_PORT and the like, which look like misspelt settings.
      enableServiceLinks: false
      # Longer than the pause before stopping plus server.drain_secs.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: firstpass
      containers:
        - name: firstpass
          image: registry.example.com/firstpass:0.1.0
          envFrom:
            - secretRef:
                name: firstpass
          env:
            - name: FIRSTPASS_CONFIG
              value: /etc/firstpass/config.toml
            # Named, so that no pod starts without them: each would keep a board of its own on
            # SQLite, and the first token would be lost with its pod.
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: { name: firstpass, key: DATABASE_URL }
            - name: FIRSTPASS_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: firstpass, key: FIRSTPASS_ADMIN_TOKEN }
          ports:
            # Scrape /metrics here with a token from `firstpass operator add NAME --metrics`.
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          lifecycle:
            # GitHub does not resend a refused delivery, so the pod leaves the Service first.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: config, mountPath: /etc/firstpass, readOnly: true }
            - { name: mirrors, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: firstpass }
        - name: mirrors
          emptyDir: { sizeLimit: 12Gi }
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: firstpass
spec:
  selector:
    app.kubernetes.io/name: firstpass
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: firstpass
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: firstpass
