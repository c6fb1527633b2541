description: What any of the cloud's hosts must have. It changes nothing.

settings:
  address:
    description: The host's IPv4 address for the cloud's own traffic. By default it is `addresses.management`, or its address.
    type: string
    default_link: "{{ host.addresses.management | default(host.address) }}"
  least_memory_mib:
    description: The memory that it needs.
    type: integer
  least_disk_gib:
    description: The size that the file system of /var/lib needs.
    type: integer
    default: 15

checks:
  - about: host
    that: self.address is ipv4_address
    message: "the cloud needs an IPv4 address of {{ host.name }}, and {{ self.address }} is none"
    cure: "add one, as in addresses: {management: 192.0.2.11}"
  - about: host
    that: host.addresses | select('match', '(?i)(man|mgm|tun)') | reject('in', ['management', 'tunnel']) | list == []
    message: "the cloud reads only 'management' and 'tunnel' of the addresses of {{ host.name }}"
    cure: correct the name
  - about: host
    that: host.facts.system.distribution == 'debian' and host.facts.system.version == '13'
    message: "{{ host.name }} runs {{ host.facts.system.distribution }} {{ host.facts.system.version }}"
    cure: install Debian 13; only hosts that just store data may run another system
  - about: host
    that: self.address in host.facts.interfaces.values() | map(attribute='addresses') | flatten | map('ipaddr', 'address')
    message: "{{ self.address }} is on no interface of {{ host.name }}"
    cure: "name one that is, as in addresses: {management: ADDRESS}"
  - about: host
    that: host.facts.memory.mib >= self.least_memory_mib
    message: "{{ host.name }} has {{ host.facts.memory.mib }} MiB of memory, and needs {{ self.least_memory_mib }}"
    cure: give it more, or choose another host
  - about: host
    that: host.facts.data_file_system.gib >= self.least_disk_gib
    message: "/var/lib of {{ host.name }} has {{ host.facts.data_file_system.gib }} GiB, and needs {{ self.least_disk_gib }}"
    cure: give it a larger file system
  - about: host
    that: host.facts.clock.in_step
    message: the clock of {{ host.name }} differs from this machine's, so tokens and certificates would be refused
    cure: "set both right, and keep them so, as with moorage:chrony"
