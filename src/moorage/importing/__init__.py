"""Writing a site from an Ansible inventory or a Hiera tree, and checking it against the real tool."""
