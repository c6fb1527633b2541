description: |
  The login, the certificate and the monitoring of Ceph's dashboard. Place it on one host that has the cluster's admin
  keyring, and give the managers the package `ceph-mgr-dashboard`. For a cluster of the site's own, write
  `dashboard` under `ceph` instead, which does both and uses this.

  A change of the certificate, the port or `tls` restarts the managers. A password that is changed in the dashboard is
  put back. Other users are left alone, and taking the component out leaves the dashboard as it is. Giving `user`
  another name deletes the old one, and needs `--allow-destroy NAME.dashboard`.

settings:
  user:
    description: The name of the administrator.
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9_.@-]*$"
    default: admin
  password:
    description: That user's password, in printable ASCII with no space at either end.
    type: string
    pattern: "^[!-~][ -~]{6,70}[!-~]$"
    generate: password
  tls:
    description: Whether it serves HTTPS. Ceph 18 on Debian 13 cannot.
    type: boolean
    default: true
  port:
    description: Its TCP port on each manager's host.
    type: integer
    minimum: 1024
    maximum: 65535
    default_link: "{{ 8443 if self.tls else 8080 }}"
  authority:
    description: The authority that signs its certificate, unless one is given. Link it to the site's.
    type: string
    generate: authority
  subject_alt_name:
    description: The names and addresses in that certificate. It needs those of every manager's host.
    type: array
    minItems: 1
    items: {type: string, pattern: "^[A-Za-z0-9_*:][A-Za-z0-9_.:-]*$"}
    default_link: ["{{ host.name }}", "{{ host.address }}"]
  certificate:
    description: A certificate of your own, in PEM, followed by any intermediate ones.
    type: string
    optional: true
  private_key:
    description: Its key, in PEM. The dashboard takes only RSA.
    type: string
    secret: true
    optional: true
  prometheus_url:
    description: Where the managers reach Prometheus.
    type: string
    pattern: "^https?://[!-~]+$"
    optional: true
  alertmanager_url:
    description: Where the managers reach Alertmanager.
    type: string
    pattern: "^https?://[!-~]+$"
    optional: true
  ca_certificate:
    description: The certificate of `authority`, in PEM, for browsers and clients to trust. `get` shows it with `--reveal`.
    type: string
    link: >-
      {{ self.authority | regex_findall('-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----') | join('\n') }}

checks:
  - about: placement
    that: members('self') | length == 1
    message: it is on {{ members('self') | length }} hosts, which would each give the cluster a certificate
    cure: place it on one host
  - about: certificate
    that: (self.certificate is defined) == (self.private_key is defined)
    message: it has only one of 'certificate' and 'private_key'
    cure: give both, or neither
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
    message: its 'certificate' is not that of its 'private_key'
    cure: give the key that it was issued for, and put the server's own certificate first
  - about: certificate
    # Of the usual public keys, only RSA's are long enough to begin so.
    that: self.certificate is not defined or self.certificate | public_key is match('^$|-----BEGIN PUBLIC KEY-----\\sMII')
    message: Ceph's dashboard takes only a certificate with an RSA key
    cure: have one issued for such a key

tasks:
  - name: certificate
    when: tls and certificate is not defined
    certificate:
      authority: "{{ authority }}"
      path: /etc/ceph-dashboard/tls.crt
      privatekey_path: /etc/ceph-dashboard/tls.key
      type: RSA
      subject_alt_name: "{{ subject_alt_name }}"
  - name: tool
    file: {path: /usr/local/sbin/moorage-ceph-dashboard, source: ceph_dashboard.py, mode: "0755", secret: false}
  - name: dashboard
    command:
      run: [/usr/local/sbin/moorage-ceph-dashboard, apply]
      dry_run: [/usr/local/sbin/moorage-ceph-dashboard, plan]
      rerun_on: [certificate]
      timeout: 15m
      stdin: |
        {
          "user": {{ user | tojson }},
          "password": {{ password | tojson }},
          "tls": {{ tls | tojson }},
          "port": {{ port }},
          "crt": {{ certificate | default('') | tojson }},
          "key": {{ private_key | default('') | tojson }},
          "PROMETHEUS_API_HOST": {{ prometheus_url | default('') | tojson }},
          "ALERTMANAGER_API_HOST": {{ alertmanager_url | default('') | tojson }}
        }
