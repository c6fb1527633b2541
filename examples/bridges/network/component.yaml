# A component as its authors ship it. A site uses this directory without editing it.
version: "1"
settings:
  bridges:
    type: object
    merge: deep
    default: {}
    additionalProperties:
      type: object
      required: [ports]
      properties:
        ports: {type: array, items: {type: string}}
        provider: {enum: [linux, ovs]}
translators:
  scheme: scheme.py:Scheme
tasks:
  - name: scheme
    file: {path: "../out/{{ host.name }}-network.json", input: scheme}
