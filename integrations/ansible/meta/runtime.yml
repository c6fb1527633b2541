requires_ansible: ">=2.14.0"
action_groups:
  openstack: [
    address_scope, address_scope_info, application_credential, application_credential_info, auth,
    availability_zone_info, baremetal_deploy_template, baremetal_inspect, baremetal_node, baremetal_node_action,
    baremetal_node_info, baremetal_port, baremetal_port_info, catalog_service, catalog_service_info, coe_cluster,
    coe_cluster_info, coe_cluster_template, coe_cluster_template_info, compute_flavor, compute_flavor_access,
    compute_flavor_access_info, compute_flavor_info, compute_service_info, config, database_info, dns_zone,
    dns_zone_info, endpoint, endpoint_info, federation_idp, federation_idp_info, federation_mapping,
    federation_mapping_info, floating_ip, floating_ip_info, floating_ip_pool_info, group_assignment, host_aggregate,
    host_aggregate_host, host_aggregate_info, identity_domain, identity_domain_info, identity_group,
    identity_group_info, identity_role, identity_role_info, identity_user, identity_user_info, image, image_download,
    image_info, image_member, image_member_info, keypair, keypair_info, keystone_federation_protocol,
    keystone_federation_protocol_info, lb_health_monitor, lb_health_monitor_info, lb_listener, lb_listener_info,
    lb_member, lb_pool, lb_pool_info, limit_info, loadbalancer, loadbalancer_info, network, network_segment,
    network_segment_info, networks_info, neutron_rbac_policies_info, neutron_rbac_policy, object, object_container,
    object_containers_info, object_download, object_info, port, port_forwarding, port_forwarding_info, port_info,
    project, project_info, qos_policy, qos_policy_info, qos_rule, qos_rule_info, quota, quota_info, recordset,
    recordset_info, resource, resources, role_assignment, role_assignment_info, router, router_interface, routers_info,
    security_group, security_group_info, security_group_rule, security_group_rule_info, server, server_action,
    server_console_info, server_group, server_group_info, server_info, server_metadata, server_snapshot, server_volume,
    share, share_access, share_info, share_type, share_type_info, stack, stack_info, subnet, subnet_pool,
    subnet_pool_info, subnets_info, sweep, trait, trunk, trunk_info, volume, volume_backup, volume_backup_info,
    volume_backup_restore, volume_info, volume_manage, volume_service_info, volume_snapshot, volume_snapshot_info,
    volume_type, volume_type_access, volume_type_access_info, volume_type_encryption, volume_type_info,
  ]
plugin_routing:
  modules:
    address_scope: &cloud {action_plugin: moorage.moorage.cloud}
    address_scope_info: *cloud
    application_credential: *cloud
    application_credential_info: *cloud
    auth: *cloud
    availability_zone_info: *cloud
    baremetal_deploy_template: *cloud
    baremetal_inspect: *cloud
    baremetal_node: *cloud
    baremetal_node_action: *cloud
    baremetal_node_info: *cloud
    baremetal_port: *cloud
    baremetal_port_info: *cloud
    catalog_service: *cloud
    catalog_service_info: *cloud
    coe_cluster: *cloud
    coe_cluster_info: *cloud
    coe_cluster_template: *cloud
    coe_cluster_template_info: *cloud
    compute_flavor: *cloud
    compute_flavor_access: *cloud
    compute_flavor_access_info: *cloud
    compute_flavor_info: *cloud
    compute_service_info: *cloud
    config: *cloud
    database_info: *cloud
    dns_zone: *cloud
    dns_zone_info: *cloud
    endpoint: *cloud
    endpoint_info: *cloud
    federation_idp: *cloud
    federation_idp_info: *cloud
    federation_mapping: *cloud
    federation_mapping_info: *cloud
    floating_ip: *cloud
    floating_ip_info: *cloud
    floating_ip_pool_info: *cloud
    group_assignment: *cloud
    host_aggregate: *cloud
    host_aggregate_host: *cloud
    host_aggregate_info: *cloud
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
    image_member: *cloud
    image_member_info: *cloud
    keypair: *cloud
    keypair_info: *cloud
    keystone_federation_protocol: *cloud
    keystone_federation_protocol_info: *cloud
    lb_health_monitor: *cloud
    lb_health_monitor_info: *cloud
    lb_listener: *cloud
    lb_listener_info: *cloud
    lb_member: *cloud
    lb_pool: *cloud
    lb_pool_info: *cloud
    limit_info: *cloud
    loadbalancer: *cloud
    loadbalancer_info: *cloud
    network: *cloud
    network_segment: *cloud
    network_segment_info: *cloud
    networks_info: *cloud
    neutron_rbac_policies_info: *cloud
    neutron_rbac_policy: *cloud
    object: *cloud
    object_container: *cloud
    object_containers_info: *cloud
    object_download: *cloud
    object_info: *cloud
    port: *cloud
    port_forwarding: *cloud
    port_forwarding_info: *cloud
    port_info: *cloud
    project: *cloud
    project_info: *cloud
    qos_policy: *cloud
    qos_policy_info: *cloud
    qos_rule: *cloud
    qos_rule_info: *cloud
    quota: *cloud
    quota_info: *cloud
    recordset: *cloud
    recordset_info: *cloud
    resource: *cloud
    resources: *cloud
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
    share_type: *cloud
    share_type_info: *cloud
    stack: *cloud
    stack_info: *cloud
    subnet: *cloud
    subnet_pool: *cloud
    subnet_pool_info: *cloud
    subnets_info: *cloud
    sweep: *cloud
    trait: *cloud
    trunk: *cloud
    trunk_info: *cloud
    volume: *cloud
    volume_backup: *cloud
    volume_backup_info: *cloud
    volume_backup_restore: *cloud
    volume_info: *cloud
    volume_manage: *cloud
    volume_service_info: *cloud
    volume_snapshot: *cloud
    volume_snapshot_info: *cloud
    volume_type: *cloud
    volume_type_access: *cloud
    volume_type_access_info: *cloud
    volume_type_encryption: *cloud
    volume_type_info: *cloud
