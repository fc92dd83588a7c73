"""Makes a cluster of an API server and a cloud: a Node for each machine, a scheduler and a controller manager."""
