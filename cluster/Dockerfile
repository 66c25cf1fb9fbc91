# The image of every pod in rayjob.yaml and rayservice.yaml. From the project's root:
#   docker build --file cluster/Dockerfile --tag registry.example.com/dllm:0.1.0 .
FROM rayproject/ray:2.61.0-py311-gpu

# Unless this file exists, Ray asks the cloud metadata addresses where it runs, even with usage stats off.
RUN echo '{}' > /home/ray/ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 \
    AWS_EC2_METADATA_DISABLED=true \
    MLFLOW_DISABLE_TELEMETRY=true \
    VLLM_NO_USAGE_STATS=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    DO_NOT_TRACK=1

# Only what is named here enters the image, so data and keys that lie in the project can't.
COPY --chown=ray pyproject.toml README.md LICENSE /home/ray/project/
COPY --chown=ray dllm /home/ray/project/dllm
COPY --chown=ray jobs /home/ray/project/jobs
WORKDIR /home/ray/project
RUN pip install --no-cache-dir ".[gpu]" ray==2.61.0
