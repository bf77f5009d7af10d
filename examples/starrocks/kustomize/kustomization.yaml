# kustomize build --enable-alpha-plugins --enable-exec examples/starrocks/kustomize
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: starrocks
resources: [fe-proxy.yaml]
transformers: [podmark.yaml]
