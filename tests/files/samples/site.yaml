# The site of the café
format: 1
site:
  name: prod
host_defaults:
  sudo: true
  ssh:
    user: ops
    port: 2222
hosts:
  web1:
    address: 192.0.2.11
    labels:
      - web
      - eu
    location:
      room: Zürich
  web2:
    address: 192.0.2.12
    labels:
      - web
components:
  app:
    version: "2.1"
    description: The shop
    placement:
      label: web
      count: 2
    serial: 1
    settings:
      workers:
        type: integer
        default: 4
        maximum: 64
      ratio:
        type: number
        default: 0.5
      debug:
        type: boolean
        default: false
      title:
        type: string
        default: Crème brûlée
      free:
        default: 7
      url:
        type: string
        link: "http://{{ host.address }}:{{ self.workers }}/{{ host.location.room | default('x') }}"
    tasks:
      - name: config
        once: false
        file:
          path: /etc/app.conf
          mode: "0640"
          content: |
            title={{ app.title }}
            debug={{ app.debug }}
      - name: migrate
        command:
          run:
            - app
            - migrate
          retries: 2
          timeout: 60
values:
  - label: eu
    priority: 1
    set:
      app.workers: 16
      app.debug: true
