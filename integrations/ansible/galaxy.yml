namespace: moorage
name: moorage
version: 0.1.0
readme: README.md
authors: [The Moorage project]
description: OpenStack resources, and the hosts and settings of a Moorage site
license: [Apache-2.0]
tags: [cloud, openstack]
# ansible-galaxy needs the key, and the collection is installed from an archive.
repository: ""
build_ignore: ["*.tar.gz"]
