"""Shows a run as one web page. Python gathers the scene, and the scripts in templates/ draw it."""
