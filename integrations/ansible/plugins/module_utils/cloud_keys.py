"""The keys of openstack.cloud's results. Each is a service's own key, or `KEY=WIRE` where the service calls it WIRE."""

from __future__ import annotations

from functools import cache

_KEYS = {
    "address_scopes": "ip_version is_shared=shared name project_id tenant_id",
    "aggregates": "availability_zone created_at deleted_at hosts is_deleted=deleted metadata name updated_at uuid",
    "application_credentials": """
        access_rules description expires_at links name project_id roles secret unrestricted user
    """,
    "cluster_templates": """
        apiserver_port cluster_distro coe created_at dns_nameserver docker_storage_driver docker_volume_size
        external_network_id fixed_network fixed_subnet flavor_id http_proxy https_proxy image_id insecure_registry
        is_floating_ip_enabled=floating_ip_enabled is_hidden=hidden is_master_lb_enabled=master_lb_enabled
        is_public=public is_registry_enabled=registry_enabled is_tls_disabled=tls_disabled keypair_id labels
        master_flavor_id name network_driver no_proxy server_type updated_at uuid volume_driver
    """,
    "clusters": """
        api_address cluster_template_id coe_version create_timeout created_at discovery_url fixed_network fixed_subnet
        flavor_id is_floating_ip_enabled=floating_ip_enabled is_master_lb_enabled=master_lb_enabled keypair labels
        master_addresses master_count master_flavor_id name node_addresses node_count project_id stack_id status
        status_reason updated_at uuid
    """,
    "compute_services": """
        availability_zone=zone binary disabled_reason host is_forced_down=forced_down name=binary state status
        updated_at
    """,
    "containers": """
        bytes bytes_used=bytes content_type=content-type count history_location=x-history-location
        if_none_match=if-none-match is_content_type_detected=x-detect-content-type is_newest=x-newest
        meta_temp_url_key=x-container-meta-temp-url-key meta_temp_url_key_2=x-container-meta-temp-url-key-2 metadata
        name object_count=count read_ACL=x-container-read storage_policy=x-storage-policy sync_key=x-container-sync-key
        sync_to=x-container-sync-to timestamp=x-timestamp transaction_id=x-trans-id
        versions_location=x-versions-location write_ACL=x-container-write
    """,
    "deploy_templates": "created_at extra id=uuid links name steps updated_at",
    "dns_records": """
        action created_at description links name project_id records status ttl type updated_at zone_id zone_name
    """,
    "dns_zones": """
        action attributes created_at delete_shares=x-designate-delete-shares description email is_shared=shared links
        masters name pool_id project_id serial status ttl type updated_at
    """,
    "domains": "description is_enabled=enabled links name options tags",
    "endpoints": "interface is_enabled=enabled links name region_id service_id url",
    "flavors": """
        description disk ephemeral=OS-FLV-EXT-DATA:ephemeral extra_specs is_disabled=OS-FLV-DISABLED:disabled
        is_public=os-flavor-access:is_public name original_name ram rxtx_factor swap vcpus
    """,
    "floating_ips": """
        created_at description dns_domain dns_name fixed_ip_address floating_ip_address floating_network_id
        if_match=if-match name=floating_ip_address port_details port_id project_id qos_policy_id revision_number
        router_id status subnet_id tags tenant_id updated_at
    """,
    "groups": "description domain_id name",
    "health_monitors": """
        created_at delay expected_codes http_method is_admin_state_up=admin_state_up max_retries max_retries_down name
        operating_status pool_id pools project_id provisioning_status tags timeout type updated_at url_path
    """,
    "identity_providers": "authorization_ttl description domain_id is_enabled=enabled name=id remote_ids",
    "images": """
        architecture checksum container_format created_at direct_url disk_format file
        has_auto_disk_config=auto_disk_config hash_algo=os_hash_algo hash_value=os_hash_value hw_cpu_cores hw_cpu_policy
        hw_cpu_sockets hw_cpu_thread_policy hw_cpu_threads hw_disk_bus hw_machine_type hw_qemu_guest_agent hw_rng_model
        hw_scsi_model hw_serial_port_count hw_video_model hw_video_ram hw_vif_model hw_watchdog_action hypervisor_type
        instance_type_rxtx_factor instance_uuid is_hidden=os_hidden is_hw_boot_menu_enabled=hw_boot_menu
        is_hw_vif_multiqueue_enabled=hw_vif_multiqueue_enabled is_protected=protected kernel_id locations metadata
        min_disk min_ram name needs_config_drive=img_config_drive needs_secure_boot=os_secure_boot os_admin_user
        os_command_line os_distro os_require_quiesce os_shutdown_timeout os_type os_version owner owner_id=owner
        properties ramdisk_id schema size status store tags updated_at url virtual_size visibility vm_mode
        vmware_adaptertype vmware_ostype
    """,
    "keypairs": "created_at fingerprint id=name is_deleted=deleted name private_key public_key type user_id",
    "listeners": """
        allowed_cidrs alpn_protocols connection_limit created_at default_pool default_pool_id default_tls_container_ref
        description hsts_max_age insert_headers is_admin_state_up=admin_state_up
        is_hsts_include_subdomains=hsts_include_subdomains is_hsts_preload=hsts_preload l7_policies=l7policies
        load_balancer_id=loadbalancer_id load_balancers=loadbalancers name operating_status project_id protocol
        protocol_port provisioning_status sni_container_refs tags timeout_client_data timeout_member_connect
        timeout_member_data timeout_tcp_inspect tls_ciphers tls_versions updated_at
    """,
    "load_balancers": """
        additional_vips availability_zone created_at description flavor_id is_admin_state_up=admin_state_up listeners
        name operating_status pools project_id provider provisioning_status tags updated_at vip_address vip_network_id
        vip_port_id vip_qos_policy_id vip_sg_ids vip_subnet_id
    """,
    "mappings": "name=id rules schema_version",
    "members": """
        address backup created_at is_admin_state_up=admin_state_up monitor_address monitor_port name operating_status
        project_id protocol_port provisioning_status subnet_id tags updated_at weight
    """,
    "network_segments": "description name network_id network_type physical_network segmentation_id",
    "networks": """
        availability_zone_hints availability_zones created_at description dns_domain evpn_vni if_match=if-match
        ipv4_address_scope_id=ipv4_address_scope ipv6_address_scope_id=ipv6_address_scope
        is_admin_state_up=admin_state_up is_default is_l2_adjacent=l2_adjacency
        is_port_security_enabled=port_security_enabled is_router_external=router:external is_shared=shared
        is_vlan_qinq=vlan_qinq is_vlan_transparent=vlan_transparent mtu name project_id
        provider_network_type=provider:network_type provider_physical_network=provider:physical_network
        provider_segmentation_id=provider:segmentation_id pvlan qos_policy_id revision_number segments status
        subnet_ids=subnets tags updated_at
    """,
    "node_ports": """
        address category created_at description extra id=uuid internal_info
        is_available_for_dynamic_portgroup=available_for_dynamic_portgroup is_pxe_enabled=pxe_enabled is_smartnic links
        local_link_connection name node_id=node_uuid physical_network port_group_id=portgroup_uuid trunk_details
        updated_at vendor
    """,
    "nodes": """
        allocation_id=allocation_uuid bios_interface boot_interface boot_mode chassis_id=chassis_uuid clean_step
        conductor conductor_group console_interface created_at deploy_interface deploy_step description
        disable_power_off driver driver_info driver_internal_info extra fault firmware_interface health id=uuid
        inspect_interface inspection_finished_at inspection_started_at instance_id=instance_uuid instance_info
        instance_name is_automated_clean_enabled=automated_clean is_console_enabled=console_enabled
        is_maintenance=maintenance is_protected=protected is_retired=retired is_secure_boot=secure_boot last_error
        lessee links maintenance_reason management_interface name network_data network_interface owner parent_node
        port_groups=portgroups ports power_interface power_state properties protected_reason provision_state
        provision_updated_at raid_config raid_interface rescue_interface reservation resource_class retired_reason
        runbook service_step shard states storage_interface target_power_state target_provision_state target_raid_config
        traits updated_at vendor_interface
    """,
    "objects": """
        accept_ranges=accept-ranges access_control_allow_origin=access-control-allow-origin
        content_disposition=content-disposition content_encoding=content-encoding content_length=bytes
        content_type=content-type copy_from=x-copy-from delete_after=x-delete-after delete_at=x-delete-at etag=hash
        expires_at=expires if_match=if-match if_modified_since=if-modified-since if_none_match=if-none-match
        if_unmodified_since=if-unmodified-since is_content_type_detected=x-detect-content-type is_newest=x-newest
        is_static_large_object=x-static-large-object last_modified_at=last-modified manifest=x-object-manifest metadata
        multipart_manifest=multipart-manifest name object_manifest=x-object-manifest range signature subdir
        symlink_target=x-symlink-target symlink_target_account=x-symlink-target-account timestamp=x-timestamp
        transaction_id=x-trans-id transfer_encoding=transfer-encoding updated_at
    """,
    "pools": """
        alpn_protocols ca_tls_container_ref created_at crl_container_ref description health_monitor_id=healthmonitor_id
        is_admin_state_up=admin_state_up lb_algorithm listener_id listeners loadbalancer_id loadbalancers members name
        operating_status project_id protocol provisioning_status session_persistence tags tls_ciphers tls_enabled
        tls_versions updated_at
    """,
    "ports": """
        allowed_address_pairs binding_host_id=binding:host_id binding_profile=binding:profile
        binding_vif_details=binding:vif_details binding_vif_type=binding:vif_type binding_vnic_type=binding:vnic_type
        created_at data_plane_status description device_id device_owner device_profile dns_assignment dns_domain
        dns_name extra_dhcp_opts fixed_ips hardware_offload_type if_match=if-match ip_allocation
        is_admin_state_up=admin_state_up is_port_security_enabled=port_security_enabled mac_address name network_id
        numa_affinity_policy project_id propagate_uplink_status pvlan_community pvlan_type qos_network_policy_id
        qos_policy_id resource_request revision_number security_group_ids=security_groups status tags tenant_id
        trunk_details trusted updated_at
    """,
    "projects": "description domain_id is_domain is_enabled=enabled links name options parent_id tags",
    "protocols": "mapping_id name=id",
    "qos_policies": "description is_default is_shared=shared name project_id tags tenant_id",
    "rbac_policies": "action name object_id object_type project_id target_project_id=target_tenant tenant_id",
    "roles": "description domain_id links name options",
    "routers": """
        availability_zone_hints availability_zones created_at description enable_ndp_proxy evpn_vni
        external_gateway_info flavor_id if_match=if-match is_admin_state_up=admin_state_up is_distributed=distributed
        is_ha=ha name project_id revision_number routes status tags tenant_id updated_at
    """,
    "security_group_rules": """
        created_at description direction ether_type=ethertype if_match=if-match name port_range_max port_range_min
        project_id protocol remote_address_group_id remote_group_id remote_ip_prefix revision_number security_group_id
        tags tenant_id updated_at
    """,
    "security_groups": """
        created_at description if_match=if-match is_shared=shared name project_id revision_number security_group_rules
        stateful tags tenant_id updated_at
    """,
    "server_groups": "member_ids=members metadata name policies policy project_id rules user_id",
    "servers": """
        access_ipv4=accessIPv4 access_ipv6=accessIPv6 addresses admin_password=adminPass
        attached_volumes=os-extended-volumes:volumes_attached availability_zone=OS-EXT-AZ:availability_zone
        block_device_mapping=block_device_mapping_v2 compute_host=OS-EXT-SRV-ATTR:host config_drive created_at=created
        description disk_config=OS-DCF:diskConfig fault flavor flavor_id=flavorRef has_config_drive=config_drive host
        host_id=hostId host_status hostname=OS-EXT-SRV-ATTR:hostname
        hypervisor_hostname=OS-EXT-SRV-ATTR:hypervisor_hostname image image_id=imageRef
        instance_name=OS-EXT-SRV-ATTR:instance_name is_locked=locked kernel_id=OS-EXT-SRV-ATTR:kernel_id key_name
        launch_index=OS-EXT-SRV-ATTR:launch_index launched_at=OS-SRV-USG:launched_at links locked_reason max_count
        metadata min_count name networks personality pinned_availability_zone power_state=OS-EXT-STS:power_state
        progress project_id=tenant_id ramdisk_id=OS-EXT-SRV-ATTR:ramdisk_id
        reservation_id=OS-EXT-SRV-ATTR:reservation_id root_device_name=OS-EXT-SRV-ATTR:root_device_name
        scheduler_hints=OS-SCH-HNT:scheduler_hints security_groups server_groups status tags
        task_state=OS-EXT-STS:task_state terminated_at=OS-SRV-USG:terminated_at trusted_image_certificates
        updated_at=updated user_data=OS-EXT-SRV-ATTR:user_data user_id vm_state=OS-EXT-STS:vm_state volumes
    """,
    "services": "description is_enabled=enabled links name type",
    "share_types": """
        description extra_specs is_default is_public=share_type_access:is_public name required_extra_specs
        share_type_access:is_public
    """,
    "stacks": """
        added capabilities created_at=creation_time deleted deleted_at=deletion_time description environment
        environment_files files files_container is_rollback_disabled=disable_rollback links name=stack_name
        notification_topics outputs owner_id=stack_owner parameters parent_id=parent replaced status=stack_status
        status_reason=stack_status_reason tags template template_description template_url timeout_mins unchanged updated
        updated_at=updated_time user_project_id=stack_user_project_id
    """,
    "subnet_pools": """
        address_scope_id created_at default_prefix_length=default_prefixlen default_quota description ip_version
        is_default is_shared=shared maximum_prefix_length=max_prefixlen minimum_prefix_length=min_prefixlen name
        prefixes project_id revision_number tags tenant_id updated_at
    """,
    "subnets": """
        allocation_pools cidr created_at description dns_nameservers dns_publish_fixed_ip gateway_ip host_routes
        if_match=if-match ip_version ipv6_address_mode ipv6_ra_mode is_dhcp_enabled=enable_dhcp name network_id
        prefix_length=prefixlen project_id revision_number segment_id service_types subnet_pool_id=subnetpool_id tags
        tenant_id updated_at use_default_subnet_pool=use_default_subnetpool
    """,
    "trunks": """
        created_at description is_admin_state_up=admin_state_up name port_id project_id revision_number status sub_ports
        tags tenant_id updated_at
    """,
    "type_encryptions": """
        cipher control_location created_at deleted deleted_at encryption_id key_size name provider updated_at
    """,
    "users": """
        default_project_id description domain_id email federated is_enabled=enabled links name options password
        password_expires_at
    """,
    "volume_backups": """
        availability_zone container created_at data_timestamp description encryption_key_id fail_reason force
        has_dependent_backups is_incremental links metadata name object_count
        project_id=os-backup-project-attr:project_id size snapshot_id status updated_at user_id volume_id volume_name
    """,
    "volume_services": """
        active_backend_id availability_zone=zone backend_state binary cluster disabled_reason host is_frozen=frozen
        name=binary replication_status state status updated_at
    """,
    "volume_snapshots": """
        consumes_quota created_at description group_snapshot_id is_forced=force metadata name
        progress=os-extended-snapshot-attributes:progress project_id=os-extended-snapshot-attributes:project_id size
        status updated_at user_id volume_id
    """,
    "volume_types": "description extra_specs is_public=os-volume-type-access:is_public name",
    "volumes": """
        attachments availability_zone backup_id cluster_name consistency_group_id=consistencygroup_id consumes_quota
        created_at description encryption_key_id extended_replication_status=os-volume-replication:extended_status
        group_id host=os-vol-host-attr:host image_id=imageRef is_bootable=bootable is_encrypted=encrypted
        is_multiattach=multiattach metadata migration_id=os-vol-mig-status-attr:name_id
        migration_status=os-vol-mig-status-attr:migstat name project_id=os-vol-tenant-attr:tenant_id provider_id
        replication_driver_data=os-volume-replication:driver_data replication_status
        scheduler_hints=OS-SCH-HNT:scheduler_hints service_uuid shared_targets size snapshot_id
        source_volume_id=source_volid status updated_at user_id volume_image_metadata volume_type volume_type_id
    """,
}


@cache
def keys_of(collection: str) -> dict[str, str]:
    """The service's name for each key. A collection that openstack.cloud lacks has none."""
    words = (word.partition("=") for word in _KEYS.get(collection, "").split())
    return {key: wire or key for key, _, wire in words}
