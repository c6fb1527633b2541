import textwrap

SHOP = """
networks: {front: {}, back: {mtu: 1400}}
subnets:
  front: {network: front, cidr: 10.9.1.0/24}
  back: {network: back, cidr: 10.9.2.0/24}
routers:
  edge: {external_network: public, subnets: [front, back]}
security_groups:
  web: {rules: [{protocol: tcp, port: 443}]}
ports:
  vip: {network: front, security_groups: [web]}
floating_ips:
  shop: {port: vip}
volumes:
  orders: {size: 10}
"""


def declare(site, body, more="", cloud="here"):
    """The component `shop`. The first line of `body` is line 4 of site.yaml."""
    indented = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return site.write(f"resources:\n  shop:\n    cloud: {cloud}\n{indented}\n{textwrap.dedent(more)}")


def steps(result):
    return sorted((step["task"], step["action"], step["state"]) for step in result["steps"])


def step(result, task):
    (found,) = (each for each in result["steps"] if each["task"] == task)
    return found
