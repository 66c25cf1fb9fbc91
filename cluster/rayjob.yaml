# Trains a model on a cluster of its own: a CPU head, and up to four GPU workers that come and go with the work.
# Put in your image and bucket. docs/clusters.md makes the namespace and the Secret.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: dllm-train
  namespace: dllm
spec:
  entrypoint: >-
    python /home/ray/project/jobs/train.py
    data=s3://my-bucket/data/algebra out=s3://my-bucket/models/algebra workers=2 gpu=true
  shutdownAfterJobFinishes: true
  backoffLimit: 1  # If the head is lost, run once more on a new cluster.
  activeDeadlineSeconds: 86400  # Kubernetes may never find a GPU for a pod.
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}  # KubeRay makes the token, and keeps it in a Secret.
    enableInTreeAutoscaling: true
    autoscalerOptions: {idleTimeoutSeconds: 300}
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {}
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: ray-head
              image: &image registry.example.com/dllm:0.1.0
              env: &settings
                - {name: DLLM_STORAGE, value: "s3://my-bucket/dllm"}
              envFrom: &secrets
                - secretRef: {name: dllm-storage}
              resources:
                limits: {cpu: "8", memory: 32Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: *image
                env: *settings
                envFrom: *secrets
                resources:
                  limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
