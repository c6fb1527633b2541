from tests.cloud.conftest import fake, no_real_cloud  # noqa: F401
from tests.collection.support import ansible  # noqa: F401
