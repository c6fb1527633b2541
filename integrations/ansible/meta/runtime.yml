requires_ansible: ">=2.14.0"
action_groups:
  openstack: [
    application_credential, application_credential_info, availability_zone_info, baremetal_node, baremetal_node_action,
    baremetal_node_info, catalog_service, catalog_service_info, coe_cluster, coe_cluster_info, coe_cluster_template,
    coe_cluster_template_info, compute_flavor, compute_flavor_info, database_info, dns_zone, dns_zone_info, endpoint,
    endpoint_info, floating_ip, floating_ip_info, floating_ip_pool_info, group_assignment, identity_domain,
    identity_domain_info, identity_group, identity_group_info, identity_role, identity_role_info, identity_user,
    identity_user_info, image, image_download, image_info, keypair, keypair_info, lb_listener, lb_listener_info,
    lb_member, lb_pool, lb_pool_info, limit_info, loadbalancer, loadbalancer_info, network, networks_info, object,
    object_container, object_containers_info, object_download, object_info, port, port_info, project, project_info,
    quota, quota_info, recordset, recordset_info, role_assignment, role_assignment_info, router, router_interface,
    routers_info, security_group, security_group_info, security_group_rule, security_group_rule_info, server,
    server_action, server_console_info, server_group, server_group_info, server_info, server_metadata, server_snapshot,
    server_volume, share, share_access, share_info, stack, stack_info, subnet, subnets_info, sweep, volume,
    volume_backup, volume_backup_info, volume_backup_restore, volume_info, volume_snapshot, volume_snapshot_info,
    volume_type, volume_type_info
  ]
plugin_routing:
  modules:
    application_credential: &cloud {action_plugin: moorage.moorage.cloud}
    application_credential_info: *cloud
    availability_zone_info: *cloud
    baremetal_node: *cloud
    baremetal_node_action: *cloud
    baremetal_node_info: *cloud
    catalog_service: *cloud
    catalog_service_info: *cloud
    coe_cluster: *cloud
    coe_cluster_info: *cloud
    coe_cluster_template: *cloud
    coe_cluster_template_info: *cloud
    compute_flavor: *cloud
    compute_flavor_info: *cloud
    database_info: *cloud
    dns_zone: *cloud
    dns_zone_info: *cloud
    endpoint: *cloud
    endpoint_info: *cloud
    floating_ip: *cloud
    floating_ip_info: *cloud
    floating_ip_pool_info: *cloud
    group_assignment: *cloud
    identity_domain: *cloud
    identity_domain_info: *cloud
    identity_group: *cloud
    identity_group_info: *cloud
    identity_role: *cloud
    identity_role_info: *cloud
    identity_user: *cloud
    identity_user_info: *cloud
    image: *cloud
    image_download: *cloud
    image_info: *cloud
    keypair: *cloud
    keypair_info: *cloud
    lb_listener: *cloud
    lb_listener_info: *cloud
    lb_member: *cloud
    lb_pool: *cloud
    lb_pool_info: *cloud
    limit_info: *cloud
    loadbalancer: *cloud
    loadbalancer_info: *cloud
    network: *cloud
    networks_info: *cloud
    object: *cloud
    object_container: *cloud
    object_containers_info: *cloud
    object_download: *cloud
    object_info: *cloud
    port: *cloud
    port_info: *cloud
    project: *cloud
    project_info: *cloud
    quota: *cloud
    quota_info: *cloud
    recordset: *cloud
    recordset_info: *cloud
    role_assignment: *cloud
    role_assignment_info: *cloud
    router: *cloud
    router_interface: *cloud
    routers_info: *cloud
    security_group: *cloud
    security_group_info: *cloud
    security_group_rule: *cloud
    security_group_rule_info: *cloud
    server: *cloud
    server_action: *cloud
    server_console_info: *cloud
    server_group: *cloud
    server_group_info: *cloud
    server_info: *cloud
    server_metadata: *cloud
    server_snapshot: *cloud
    server_volume: *cloud
    share: *cloud
    share_access: *cloud
    share_info: *cloud
    stack: *cloud
    stack_info: *cloud
    subnet: *cloud
    subnets_info: *cloud
    sweep: *cloud
    volume: *cloud
    volume_backup: *cloud
    volume_backup_info: *cloud
    volume_backup_restore: *cloud
    volume_info: *cloud
    volume_snapshot: *cloud
    volume_snapshot_info: *cloud
    volume_type: *cloud
    volume_type_info: *cloud
