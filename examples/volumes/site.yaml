# A role that is added under `volumes.roles` reaches the storage task, with no change to any code.
hosts:
  here: {connection: local}

components:
  volumes:
    version: "1"
    placement: {hosts: [here]}
    settings:
      roles:
        type: object
        merge: deep
        default:
          data: {disks: [/dev/sdb, /dev/sdc]}
        additionalProperties:
          type: object
          required: [disks]
          properties:
            disks: {type: array, items: {type: string, pattern: ^/dev/}}

  storage:
    version: "1"
    placement: {hosts: [here]}
    translators: {layout: "storage/layout.py:Layout"}
    tasks:
      - name: layout
        file: {path: out/storage.ini, input: layout}
