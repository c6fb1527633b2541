description: |
  An HAProxy load balancer on each of its hosts, for HTTP and TCP, with TLS. It installs Debian's package and replaces
  /etc/haproxy/haproxy.cfg, and needs root and systemd. A change is tested, and then reloaded on one host at a time,
  which cuts no connection. It logs to the journal.

  By default only its own host can reach it. [The web tier](../howto/web-tier.md) puts it on a virtual address.

serial: 1

settings:
  services:
    description: What it serves, by name.
    type: object
    merge: deep
    minProperties: 1
    propertyNames: {pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"}
    additionalProperties:
      type: object
      required: [port, servers]
      additionalProperties: false
      properties:
        port:
          description: The port on which it listens.
          <<: &port {type: integer, minimum: 1, maximum: 65535}
        listen:
          description: Its addresses, if they are not the component's.
          <<: &addresses {type: array, minItems: 1, uniqueItems: true, items: {type: string, pattern: "^[0-9A-Fa-f:.]+$"}}
        mode:
          description: "`http`, the default, sets `X-Forwarded-For` and `X-Forwarded-Proto`. `tcp` passes on the bytes."
          enum: [http, tcp]
        servers:
          description: Each is a name or an address, with `:PORT` unless that is `server_port`.
          type: array
          uniqueItems: true
          items: {type: string, pattern: '^([A-Za-z0-9_.-]+(:[0-9]+)?|[0-9A-Fa-f:]+|\[[0-9A-Fa-f:]+\]:[0-9]+)$'}
        server_port:
          description: The port of the servers that name none. By default it is `port`.
          <<: *port
        balance:
          description: >-
            `roundrobin` by default. `source` keeps a client on one server. `failover` sends everything to the first
            server that is up, and cuts the connections to any other, as Galera's writers need.
          enum: [roundrobin, static-rr, leastconn, source, failover]
        tls:
          description: Whether clients use TLS. By default those of an `http` service do, if there is a certificate.
          type: boolean
        redirect_port:
          description: A port on which plain HTTP is redirected to this service's HTTPS.
          <<: *port
        server_tls:
          description: >-
            Whether the servers use TLS. With `verify`, `server_ca` or else `authority` must have signed their
            certificates, for any name.
          enum: [verify, unverified]
        proxy_protocol:
          description: Whether the servers are told the client's address by version 2 of the PROXY protocol.
          type: boolean
        check_path:
          description: A server is up if a GET of this path answers below 400. Without it, if it takes a connection.
          type: string
          pattern: "^/[A-Za-z0-9_.~/?&=%+-]*$"
        check_port:
          description: The port to check, if that is not the server's own. The check then uses neither TLS nor the PROXY protocol.
          <<: *port
        check_seconds:
          description: The time between checks, by default 2. A server is down after three that fail.
          type: integer
          minimum: 1
          maximum: 86400
        idle_seconds:
          description: How long a client or a server may be silent. By default 60 for `http`, and 3600 for `tcp`.
          type: integer
          minimum: 1
          maximum: 2000000
        options:
          description: More lines for its `listen` section.
          <<: &lines {type: array, items: {type: string, pattern: '^[^\r\n]*$'}}
  virtual_addresses:
    description: Addresses that the host may not have at the moment. Link it to keepalived's `bare_addresses`.
    <<: *addresses
    minItems: 0
    default: []
  listen:
    description: The addresses on which it listens. By default they are the virtual ones, or else 127.0.0.1.
    <<: *addresses
    default_link: "{{ self.virtual_addresses or ['127.0.0.1'] }}"
  certificate:
    description: A certificate of your own in PEM, followed by those of any intermediate authorities.
    type: string
    optional: true
  private_key:
    description: Its key in PEM, with no passphrase.
    type: string
    secret: true
    optional: true
  authority:
    description: Without a `certificate`, this [authority](tasks.md#certificate) gives each host one, and renews it.
    type: string
    secret: true
    optional: true
  server_names:
    description: The names that such a certificate is for, besides the addresses on which it listens.
    type: array
    items: {type: string, pattern: '^[^/\s]+$', x-cure: "give a bare name, such as shop.example.org"}
    default: []
  certificate_days:
    description: The lifetime of such a certificate.
    type: integer
    minimum: 1
    maximum: 3650
    default: 90
  server_ca:
    description: The certificates, in PEM, of the authorities that sign the servers' own.
    type: string
    optional: true
  connections:
    description: The most clients at a time.
    type: integer
    minimum: 1
    default: 8000
  monitor_port:
    description: A port with `/health`, Prometheus's `/metrics`, and `/stats`, which alone asks for a password.
    <<: *port
    optional: true
  monitor_listen:
    description: That port's addresses.
    <<: *addresses
    default: [127.0.0.1]
  monitor_user:
    description: The user for `/stats`.
    type: string
    pattern: "^[A-Za-z0-9_.@-]+$"
    default: admin
  monitor_password:
    description: The password for `/stats`.
    type: string
    pattern: "^[ -~]+$"
    x-cure: give a text of one or more printable ASCII characters
    generate: password
  options:
    description: More lines for its `global` section.
    <<: *lines
    default: []
  instance:
    description: >-
      A name for an HAProxy of its own, with /etc/haproxy/NAME.cfg, so that a host can have several. Debian's unit is
      then left alone, and so an upgrade of the package does not restart it.
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
    optional: true
  prefix:
    description: The start of its files' paths.
    type: string
    link: "/etc/haproxy/{{ self.instance | default('haproxy') }}"
  socket:
    description: Its runtime API, for root.
    type: string
    link: "/run/haproxy/{{ self.instance | default('admin') }}.sock"
  check:
    description: A command that succeeds while it answers, for keepalived's `check`.
    type: array
    items: {type: string}
    link: [sh, -c, "echo show info | socat - UNIX-CONNECT:{{ self.socket }} | grep -q ^Pid:"]
  has_certificate:
    description: Whether it has a certificate.
    type: boolean
    link: "{{ 'certificate' in self or 'authority' in self }}"
  addresses:
    description: All the addresses on which its services listen.
    type: array
    items: {type: string}
    link: "{{ self.services.values() | map(attribute='listen', default=self.listen) | flatten | unique | list }}"
  sockets:
    description: Each ADDRESS:PORT on which it listens, with spaces between them.
    type: string
    link: >-
      {% for service in self.services.values() -%}
        {% for port in [service.port, service.redirect_port | default(0)] if port -%}
          {% for address in service.listen | default(self.listen) %}{{ address | ipwrap }}:{{ port }} {% endfor -%}
        {% endfor -%}
      {% endfor -%}
      {% for address in self.monitor_listen if 'monitor_port' in self %}{{ address | ipwrap }}:{{ self.monitor_port }} {% endfor %}
  problem:
    description: What is wrong with its services. A commit is refused unless this is empty.
    type: string
    link: >-
      {% set taken = namespace(sockets=self.monitor_listen | product([self.monitor_port]) | list if 'monitor_port' in self else []) -%}
      {% for name, service in self.services.items() -%}
        {% set http = service.mode | default('http') == 'http' -%}
        {% set tls = service.tls | default(http and self.has_certificate) -%}
        {% if tls and not self.has_certificate -%}
          {{ name }} has 'tls', and there is no 'certificate' or 'authority'; {% endif -%}
        {% if 'redirect_port' in service and not (http and tls) -%}
          {{ name }} has a 'redirect_port', and does not serve HTTPS; {% endif -%}
        {% if service.server_tls | default('') == 'verify' and 'server_ca' not in self and 'authority' not in self -%}
          {{ name }} verifies its servers, and there is no 'server_ca' or 'authority'; {% endif -%}
        {% for port in [service.port, service.redirect_port | default(0)] if port -%}
          {% for address in service.listen | default(self.listen) -%}
            {% set everywhere = '::' if ':' in address else '0.0.0.0' -%}
            {% for other, other_port in taken.sockets if other_port == port and (':' in other) == (':' in address) -%}
              {% if other == address or everywhere in (other, address) -%}
                {{ name }} needs port {{ port }} of {{ address }}, which is taken; {% endif -%}
            {% endfor -%}
            {% set taken.sockets = taken.sockets + [[address, port]] -%}
          {% endfor -%}
        {% endfor -%}
      {% endfor %}

listens: "{{ self.sockets.split() }}"

checks:
  - about: services
    that: self.problem == ''
    message: "{{ self.problem.removesuffix('; ') }}"
    cure: correct that service
  - about: listen
    that: (self.addresses + self.monitor_listen) | reject('ip_address') | list == []
    message: "it cannot listen on {{ (self.addresses + self.monitor_listen) | reject('ip_address') | join(', ') }}"
    cure: give an IP address
  - about: certificate
    that: ('certificate' in self) == ('private_key' in self)
    message: "'certificate' and 'private_key' go together"
    cure: give both
  - about: certificate
    that: "'certificate' not in self or 'PRIVATE KEY' not in self.certificate"
    message: its 'certificate' holds a private key
    cure: move that to 'private_key', which is kept secret
  - about: certificate
    that: not (self.certificate is defined and self.private_key is defined) or self.certificate | pem_fault(self.private_key) != 'folded'
    message: its certificate or its private key is folded into one line
    cure: "keep the lines of its PEM: write | after the colon, and the text below that"
  - about: certificate
    that: not (self.certificate is defined and self.private_key is defined) or self.certificate | pem_fault(self.private_key) != 'no certificate'
    message: its certificate is not a certificate in PEM
    cure: give the text and not a path; a setting reads a file with 'from'
  - about: certificate
    that: not (self.certificate is defined and self.private_key is defined) or self.certificate | pem_fault(self.private_key) != 'swapped'
    message: its certificate and its private key are swapped
    cure: exchange the two
  - about: certificate
    that: not (self.certificate is defined and self.private_key is defined) or self.certificate | pem_fault(self.private_key) != 'passphrase'
    message: its certificate has a private key with a passphrase
    cure: take that off with `openssl pkey -in FILE`
  - about: certificate
    that: not (self.certificate is defined and self.private_key is defined) or self.certificate | pem_fault(self.private_key) != 'no key'
    message: its certificate has no private key in PEM
    cure: give the key's text, and not a path
  - about: certificate
    that: not (self.certificate is defined and self.private_key is defined) or self.certificate | pem_fault(self.private_key) != 'mismatch'
    message: its certificate does not match its private key
    cure: give the key that it was issued for, and put the server's own certificate first

tasks:
  - name: package
    package: {names: [haproxy, socat], without_starting: [haproxy]}
  - name: private_key
    when: "'private_key' in self"
    file: {path: "{{ self.prefix }}.given.crt.key", content: "{{ self.private_key }}", mode: "0600"}
  - name: certificate
    when: "'certificate' in self"
    file: {path: "{{ self.prefix }}.given.crt", content: "{{ self.certificate }}", mode: "0644"}
  - name: issued
    when: "'authority' in self"
    certificate:
      authority: "{{ self.authority }}"
      path: "{{ self.prefix }}.crt"
      privatekey_path: "{{ self.prefix }}.crt.key"
      ca_path: "{{ self.prefix }}.ca.crt"
      days: "{{ self.certificate_days }}"
      subject_alt_name:
        - "{{ self.server_names }}"
        - "{{ (self.addresses + self.virtual_addresses) | reject('in', ['0.0.0.0', '::']) | unique | list }}"
        - "{{ [host.name, host.address] if self.addresses | intersect(['0.0.0.0', '::']) else [] }}"
  - name: server_ca
    when: "'server_ca' in self"
    file: {path: "{{ self.prefix }}.servers.crt", content: "{{ self.server_ca }}", mode: "0644"}
  - name: config
    file:
      path: "{{ self.prefix }}.cfg"
      template: haproxy.cfg.j2
      mode: "0600"
      validate: [haproxy, -c, -f, "%s"]
  - name: server
    when: "'instance' not in self"
    service:
      unit: haproxy.service
      # A reload that fails leaves the old process running, so this asks which configuration it has.
      ready: &ready
        command:
          - sh
          - -c
          - echo show info | socat - "UNIX-CONNECT:$1" | grep -qx "description:$(sed -n 's/^ *description//p;T;q' "$2")"
          - sh
          - "{{ self.socket }}"
          - "{{ self.prefix }}.cfg"
        timeout: 30
      reload_on: &files [private_key, certificate, issued, server_ca, config]
  - name: instance
    when: "'instance' in self"
    service:
      run: [haproxy, -W, -db, -f, "{{ self.prefix }}.cfg"]
      ready: *ready
      reload_on: *files
