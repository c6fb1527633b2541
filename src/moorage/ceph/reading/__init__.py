"""From the site's files to the declarations in `ceph.model`, with every fault at its line."""
