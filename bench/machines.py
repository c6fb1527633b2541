"""The requests of a plan with nothing to do, for 3 machines and for 30. See docs/performance.md.

It needs `lab/cloud up` and `lab/hosts servers`, and removes what it makes.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from lab.cloudlab.fakes import FaultProxy  # noqa: E402
from moorage.site import Site  # noqa: E402

GROUP = {"cloud": "lab-other", "image": "debian-12", "flavor": "tiny", "volumes": [{"size": 1}]}


def main():
    with tempfile.TemporaryDirectory() as folder, FaultProxy() as counter, Site(folder) as site:
        clouds = yaml.safe_load((ROOT / ".lab/clouds.yaml").read_text())
        clouds["clouds"]["lab-other"]["auth"]["auth_url"] = counter.auth_url
        Path(folder, "clouds.yaml").write_text(json.dumps(clouds))
        os.environ |= {"OS_CLIENT_CONFIG_FILE": f"{folder}/clouds.yaml", "MOORAGE_KEY_FILE": f"{folder}/.key"}
        try:
            for count in (3, 30):
                Path(folder, "site.yaml").write_text(json.dumps({"machines": {"node": GROUP | {"count": count}}}))
                result = site.apply(parallel=6)
                counter.requests.clear()
                plan = site.plan()
                if plan["steps"] or plan["waiting"]:
                    sys.exit(f"the site has not converged: {result}")
                print(f"An unchanged plan of {count} machines: {len(counter.requests)} requests", flush=True)
        finally:
            site.destroy(allow_destroy=True, parallel=6)


if __name__ == "__main__":
    main()
