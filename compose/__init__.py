"""Templates for images, Compose projects and Prometheus."""
