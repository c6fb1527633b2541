use: host.yaml

settings:
  least_memory_mib: {default_link: "{{ 2560 + 1280 * <module>.workers }}"}
  virtual_address: {description: It must be free., type: string, link: "{{ <module>.address }}"}
  interface: {type: string, link: "{{ <module>_address.interface }}"}
  mac: {type: string, link: "{{ host.facts.interfaces[self.interface].mac | default('') }}"}
  macs: {type: array, link: "{{ members('self') | map(attribute='mac') | list }}"}

tasks:
  - name: free_address
    when: mac
    require:
      about: virtual_address
      cure: choose an address that nothing has
      run:
        - sh
        - -c
        - |
          address=$1 interface=$2 ours=$3
          grep -qsw "$address" /etc/keepalived/keepalived.conf && exit
          ip neighbour flush to "$address" dev "$interface"
          ip neighbour replace "$address" dev "$interface" use
          sleep 0.3
          holder=$(ip neighbour show to "$address" dev "$interface" | sed -n 's/.*lladdr \([^ ]*\).*/\1/p')
          case $ours in *"$holder"*) exit ;; esac
          echo "the virtual address is in use, by $holder"
          exit 1
        - sh
        - "{{ virtual_address }}"
        - "{{ interface }}"
        - "{{ macs | join(' ') }}"
