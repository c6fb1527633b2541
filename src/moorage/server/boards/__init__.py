"""What the console shows: the routes that only it needs, and the last look at the hosts that they are served from."""
