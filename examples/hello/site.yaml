# Three linked components on this machine. Try:
#   moorage apply
#   moorage get web.url
#   moorage set greeting.audience=harbour && moorage plan
#   moorage destroy
hosts:
  here: {connection: local}

components:
  greeting:                      # no placement: one view for the whole site
    version: "1"
    settings:
      audience: {type: string, default: world, minLength: 1}
      text: {type: string, link: "Hello, {{ self.audience }}!"}
      token: {type: string, secret: true, generate: password}

  web:
    version: "1"
    placement: {hosts: [here]}
    settings:
      port: {type: integer, default: 8471, minimum: 1024, maximum: 65535}
      url: {type: string, link: "http://{{ host.address }}:{{ self.port }}/"}
      text: {type: string, link: "{{ greeting.text }}"}
      token: {type: string, link: "{{ greeting.token }}"}      # secret, since what it links to is
    tasks:
      - name: config
        file: {path: run/web.ini, template: web.ini.j2}
      - name: serve
        service:
          run: [python3, server.py, run/web.ini]
          ready: {http: "{{ web.url }}"}
          restart_on: [config]

  client:
    version: "1"
    placement: {hosts: [here]}
    after: [web]
    settings:
      url: {type: string, link: "{{ web.url }}private"}
      token: {type: string, link: "{{ greeting.token }}"}
    tasks:
      - name: curlrc                                           # curl -K run/curlrc
        file:
          path: run/curlrc
          content: |
            url = "{{ client.url }}"
            header = "Authorization: Bearer {{ client.token }}"
