- name: default
  description: No name server stands behind this pool
  ns_records: [{hostname: ns.lab.example., priority: 1}]
  nameservers: [{host: 127.0.0.1, port: 5354}]
  targets:
    - type: fake
      masters: [{host: 127.0.0.1, port: 5354}]
      options: {host: 127.0.0.1, port: 5354}
