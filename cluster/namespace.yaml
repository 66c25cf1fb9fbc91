# The namespace of rayjob.yaml and rayservice.yaml. From outside it, only the service's port can be reached.
apiVersion: v1
kind: Namespace
metadata:
  name: dllm
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dllm
  namespace: dllm
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
    # The KubeRay operator deploys and watches through the dashboard's port.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kuberay-system}
      ports:
        - port: 8265
    - ports:
        - port: 8000
