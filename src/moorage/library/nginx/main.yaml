description: |
  An nginx web server on each of its hosts, which serves files and passes requests on, with TLS. It installs Debian's
  package and replaces /etc/nginx/nginx.conf, so a host can have only one, and needs root and systemd. `sites-enabled`
  and `conf.d` are not read. A change is tested, and then reloaded on one host at a time, which cuts no connection.

  By default only its own host can reach it.

serial: 1

settings:
  sites:
    description: What it serves, by name. Of those on one port, the first answers for names that none has.
    type: object
    merge: deep
    minProperties: 1
    propertyNames: {pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"}
    additionalProperties:
      type: object
      required: [locations]
      additionalProperties: false
      properties:
        names:
          description: The host names for which it answers. One may start with `*.`.
          type: array
          items: {type: string, pattern: '^(\*\.)?[A-Za-z0-9_.-]+$'}
        port:
          description: By default 443 with TLS, and otherwise 80.
          <<: &port {type: integer, minimum: 1, maximum: 65535}
        tls:
          description: Whether clients use TLS. By default they do, if there is a certificate.
          type: boolean
        redirect_port:
          description: A port on which plain HTTP is redirected to this site's HTTPS.
          <<: *port
        largest_body_megabytes:
          description: The size of the largest request, by default 1 MiB. 0 is no limit.
          type: integer
          minimum: 0
        options:
          description: More lines for its `server` block, each with its `;`.
          <<: &lines {type: array, items: {type: string}}
        locations:
          description: By the start of the path, what answers. Each has one of `directory`, `proxy` and `redirect`, or only `options`.
          type: object
          minProperties: 1
          propertyNames: {pattern: "^/[A-Za-z0-9_.~/@+-]*$"}
          additionalProperties:
            type: object
            minProperties: 1
            additionalProperties: false
            properties:
              directory:
                description: The directory whose files are served below that path, as the user `www-data`.
                type: string
                pattern: '^/[^"$\\\r\n]*$'
              proxy:
                description: The HTTP servers to pass requests on to, in turn. Each is ADDRESS:PORT or `unix:PATH`.
                type: array
                items: {type: string, pattern: '^([A-Za-z0-9_.-]+:[0-9]+|\[[0-9A-Fa-f:]+\]:[0-9]+|unix:/[A-Za-z0-9_./@-]+)$'}
              redirect:
                description: The URL to send clients to.
                type: string
                pattern: '^[^"\\\s]+$'
              options:
                description: More lines for its `location` block, each with its `;`.
                <<: *lines
  listen:
    description: >-
      The addresses on which it listens, which the host must have. A change to or from 0.0.0.0 or `::`, which stand for
      all, restarts it.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: string}
    default: [127.0.0.1]
  trusted_proxies:
    description: The addresses or networks of load balancers, whose `X-Forwarded-For` and `X-Forwarded-Proto` it believes.
    type: array
    items: {type: string}
    default: []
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
    description: >-
      In place of those two, an [authority](tasks.md#certificate) that gives each host a certificate for itself and the
      sites' names, and renews it.
    type: string
    secret: true
    optional: true
  connections:
    description: The most connections at a time, for each of the host's processors.
    type: integer
    minimum: 16
    default: 4096
  options:
    description: More lines for its `http` block, each with its `;`.
    <<: *lines
    default: []
  has_certificate:
    description: Whether it has a certificate.
    type: boolean
    link: "{{ 'certificate' in self or 'authority' in self }}"
  ports:
    description: The ports on which it listens, with spaces between them.
    type: string
    link: >-
      {% set found = namespace(ports=[]) -%}
      {% for site in self.sites.values() -%}
        {% set port = site.port | default(443 if site.tls | default(self.has_certificate) else 80) -%}
        {% set found.ports = found.ports + [port, site.redirect_port | default(port)] -%}
      {% endfor -%}
      {{ found.ports | unique | join(' ') }}
  problem:
    description: What is wrong with its sites. A commit is refused unless this is empty.
    type: string
    link: >-
      {% set taken = namespace(names=[], ports=[]) -%}
      {% for name, site in self.sites.items() -%}
        {% set tls = site.tls | default(self.has_certificate) -%}
        {% if tls and not self.has_certificate -%}
          {{ name }} has 'tls', and there is no 'certificate' or 'authority'; {% endif -%}
        {% if 'redirect_port' in site and not tls -%}
          {{ name }} has a 'redirect_port', and no TLS; {% endif -%}
        {% for port, secure in [[site.port | default(443 if tls else 80), tls], [site.redirect_port | default(0), false]] if port -%}
          {% set names = (site.names | default([]) or ['']) | map('lower') | product([port]) | map('list') | list -%}
          {% if [port, not secure] in taken.ports -%}
            {{ name }} needs port {{ port }}, which would be both with and without TLS; {% elif names | select('in', taken.names) | list -%}
            {{ name }} shares port {{ port }} with another site, and needs 'names' of its own; {% endif -%}
          {% set taken.names = taken.names + names -%}
          {% set taken.ports = taken.ports + [[port, secure]] -%}
        {% endfor -%}
        {% for path, location in site.locations.items() -%}
          {% if location.keys() | reject('eq', 'options') | list | length > 1 -%}
            {{ path }} of {{ name }} has more than one of 'directory', 'proxy' and 'redirect'; {% endif -%}
        {% endfor -%}
      {% endfor %}

listens: "{{ self.listen | map('ipwrap') | product(self.ports.split()) | map('join', ':') | list }}"

checks:
  - about: sites
    that: self.problem == ''
    message: "{{ self.problem.removesuffix('; ') }}"
    cure: correct that site
  - about: listen
    that: self.listen | reject('ip_address') | list == []
    message: "it cannot listen on {{ self.listen | reject('ip_address') | join(', ') }}"
    cure: give an IP address
  - about: listen
    that: >-
      ('0.0.0.0' not in self.listen or self.listen | select('ipv4_address') | list | length == 1)
      and ('::' not in self.listen or self.listen | select('ipv6_address') | list | length == 1)
    message: it listens on all addresses, and on one of them too
    cure: remove one of the two
  - about: trusted_proxies
    that: self.trusted_proxies | reject('ip') | list == []
    message: "{{ self.trusted_proxies | reject('ip') | join(', ') }} is not an IP address or a network"
    cure: write it as in 192.0.2.7 or 192.0.2.0/24
  - about: certificate
    that: ('certificate' in self) == ('private_key' in self)
    message: "'certificate' and 'private_key' go together"
    cure: give both
  - about: certificate
    that: "'certificate' not in self or 'authority' not in self"
    message: it has both a 'certificate' and an 'authority'
    cure: give one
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
    package: {names: [nginx, iproute2], without_starting: [nginx]}
  - name: private_key
    when: "'private_key' in self"
    file: {path: /etc/nginx/given.key, content: "{{ self.private_key }}", mode: "0600"}
  - name: certificate
    when: "'certificate' in self"
    file: {path: /etc/nginx/given.crt, content: "{{ self.certificate }}", mode: "0644"}
  - name: issued
    when: "'authority' in self"
    certificate:
      authority: "{{ self.authority }}"
      path: /etc/nginx/issued.crt
      privatekey_path: /etc/nginx/issued.key
      subject_alt_name:
        - "{{ self.sites.values() | map(attribute='names', default=[]) | flatten | unique | list }}"
        - "{{ ([host.name, host.address] + self.listen) | reject('in', ['0.0.0.0', '::']) | unique | list }}"
  - name: config
    file:
      path: /etc/nginx/nginx.conf
      template: nginx.conf.j2
      mode: "0640"
      validate: [nginx, -t, -c, "%s"]
  # A reload cannot move a port between one address and all of them.
  - name: wildcards
    file:
      path: /etc/nginx/wildcards
      content: |
        # Moorage restarts nginx when this list of the wildcard addresses that it listens on changes.
        {{ self.listen | select('in', ['0.0.0.0', '::']) | sort | join(' ') }}
  - name: server
    service:
      unit: nginx.service
      # A reload that cannot take a port leaves the old configuration running.
      ready:
        command:
          - sh
          - -c
          - for socket; do ss -Hltnp src "$socket" | grep -q '"nginx"' || exit 1; done
          - sh
          - "{{ self.listen | map('ipwrap') | product(self.ports.split()) | map('join', ':') | list }}"
        timeout: 20
      restart_on: [wildcards]
      reload_on: [private_key, certificate, issued, config]
