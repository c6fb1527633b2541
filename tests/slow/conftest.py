from tests.lab.conftest import lab as lab
from tests.lab.conftest import plain_hosts_again as plain_hosts_again
from tests.lab.conftest import snapshots as snapshots
