apiVersion: v2
name: podmark
description: Labels and annotations on running Kubernetes Pods, from policies, with no restart
type: application
version: 0.1.0
appVersion: "0.1.0"
# ValidatingAdmissionPolicy is v1 from 1.30. The -0 admits versions such as v1.30.4-eks-a737599.
kubeVersion: ">=1.30.0-0"
