use: "moorage:rabbitmq"

settings:
  listen: {link: "{{ <module>_control_host.address }}"}
  cluster_address: {link: "{{ <module>_control_host.address }}"}
  vhosts: {default: {nova: {}, cinder: {}, neutron: {}}}
  users: {default: {nova: {}, cinder: {}, neutron: {}}}
  options:
    default:
      # So that queues which were made on one host spread when there are three.
      quorum_queue.continuous_membership_reconciliation.enabled: true
      quorum_queue.continuous_membership_reconciliation.target_group_size: 3
