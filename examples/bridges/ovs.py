from network.scheme import Scheme


class OvsScheme(Scheme):
    default_provider = "ovs"
