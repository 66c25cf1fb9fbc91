# Serves a model from two worker pods, which keep their tests in PostgreSQL, at dllm-serve-svc:8000.
# Put in your image and bucket. docs/clusters.md makes the namespace and the Secrets.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: dllm
  namespace: dllm
spec:
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config:
      enable_access_log: false  # Paths hold students' ids.
    applications:
      - name: dllm
        route_prefix: /
        import_path: dllm.service.deployment:application
        args:
          model: s3://my-bucket/models/algebra
        deployments:
          - name: Service
            num_replicas: 2
            max_replicas_per_node: 1
            ray_actor_options:  # These replace the code's own, so they repeat its variable.
              num_cpus: 1
              runtime_env: {env_vars: {RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD: "0"}}
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: {mode: token}  # KubeRay makes the token, and keeps it in a Secret.
    enableInTreeAutoscaling: true
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0"}  # Keeps the replicas off the head.
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: ray-head
              image: &image registry.example.com/dllm:0.1.0
              # Without these two the pods don't start, as each would make a key and a store that end with it.
              env: &service
                - name: DLLM_API_KEY
                  valueFrom:
                    secretKeyRef: {name: dllm-service, key: DLLM_API_KEY}
                - name: DLLM_STORE
                  valueFrom:
                    secretKeyRef: {name: dllm-service, key: DLLM_STORE}
              envFrom: &storage
                - secretRef: {name: dllm-storage}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: service
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            containers:
              - name: ray-worker
                image: *image
                env: *service
                envFrom: *storage
                resources:
                  limits: {cpu: "2", memory: 8Gi}
