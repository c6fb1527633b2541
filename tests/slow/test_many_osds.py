from tests.ceph.many_osds import ManyOsds


def test_4320_osds_on_180_hosts_restart_in_180_turns(tmp_path):
    cluster = ManyOsds(tmp_path, hosts=180, each=24, pools=[(3, 2), (11, 9)])
    cluster.restart_all()
    print(f"{cluster.turns} turns")
    assert cluster.turns <= 180
    assert cluster.below == set()
    assert cluster.restarts == dict.fromkeys(range(4320), 1)
