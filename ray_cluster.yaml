# A CPU head and up to four GPU workers on AWS. From the project's root: ray up ray_cluster.yaml
# Put in your bucket first, and make the two instance profiles that docs/clusters.md describes.
# Only SSH is open to the outside. `ray dashboard ray_cluster.yaml` tunnels the dashboard and job submission.
cluster_name: dllm
auth_mode: token  # `ray up` sends the nodes your token; none belongs in this file.
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # A stopped node would keep students' records on its disk.

auth:
  ssh_user: ubuntu

docker:
  container_name: dllm
  head_image: rayproject/ray:2.61.0-py311-cpu
  worker_image: rayproject/ray:2.61.0-py311-gpu
  run_options:
    - --env DLLM_STORAGE=s3://my-bucket/dllm  # Checkpoints and caches: the nodes share no disk.
    - --env AWS_EC2_METADATA_DISABLED=false  # Nodes reach S3 through their instance role, so no key is written down.
    - --env VLLM_NO_USAGE_STATS=1 --env HF_HUB_DISABLE_TELEMETRY=1 --env DO_NOT_TRACK=1

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 8}
    node_config:
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: dllm-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 256, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      IamInstanceProfile: {Name: dllm-worker}
      BlockDeviceMappings: *disk

file_mounts:
  ~/dllm: .
rsync_exclude: ["**/.git"]
rsync_filter: [.gitignore]

# The head takes the gpu extra too, so that every node has the PyTorch that vLLM asks for.
setup_commands:
  - cd ~/dllm && pip install ".[gpu]" ray==2.61.0

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
