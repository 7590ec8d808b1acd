"""The archive, the image, the manifests that run it, and what Prometheus and Grafana are given."""
