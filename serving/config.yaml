# For `serve run serving/config.yaml` or `serve deploy`, in a running cluster. See docs/serving.md.
proxy_location: HeadOnly

http_options:
  host: 127.0.0.1  # Keep this line: without it, Serve listens on all interfaces.
  port: 8000

logging_config:
  enable_access_log: false  # Paths hold students' ids.

applications:
  - name: dllm
    route_prefix: /
    import_path: dllm.service.deployment:application
    args:
      model: models:/dllm-demo@champion  # Or the absolute path of a model folder.
      # store: postgresql://dllm@db/dllm  # Serve shows these args, so a URL with a password goes in DLLM_STORE.
      # max_exposure: 0.25
    deployments:
      - name: Service
        autoscaling_config:  # Or a fixed `num_replicas`. Before an exam, raise min_replicas: one takes seconds to start.
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 16
          upscale_delay_s: 5
