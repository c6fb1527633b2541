use: host.yaml

settings:
  least_memory_mib: {default: 1800}

checks:
  - about: host
    that: <module>.virt_type == 'qemu' or host.facts.processors.kvm
    message: "{{ host.name }} has no KVM"
    cure: turn on virtualisation in its firmware, or for a trial set <module>.virt_type to qemu
