"""What ansible-core makes of templates, asked through its templating API in one process of its own."""

import json
import os
import subprocess
import sys
import tempfile


def rendered_by_ansible(texts, variables, folder="."):
    """For each text, its value, or {"error": MESSAGE}. `folder` is where included files are."""
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "LC_ALL": "C.UTF-8"}
        request = json.dumps([list(texts), variables, str(folder)])
        command = [sys.executable, "-P", __file__]
        done = subprocess.run(command, input=request, env=environment, cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _answer(texts, variables, folder):
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import init_plugin_loader
    from ansible.template import Templar, trust_as_template

    init_plugin_loader()
    for text in texts:
        templar = Templar(DataLoader()).copy_with_new_env(searchpath=[folder], available_variables=variables)
        try:
            # These are the options that the `template` module passes.
            yield templar.template(trust_as_template(text), escape_backslashes=False, overrides={"trim_blocks": True})
        except Exception as error:
            yield {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps(list(_answer(*json.load(sys.stdin))), default=str))
