machines:
  storage: {cloud: mine, count: 2, image: debian-12, flavor: {ram: 4096}, volumes: [{size: 20}], labels: [ceph]}
  web: {cloud: a, count: 2, image: debian, flavor: small}
