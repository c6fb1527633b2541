from moorage.translators import Translator


class Scheme(Translator):
    """The operations that build a host's bridges, in order."""

    version = "1"
    accepts = {"self": "1"}
    default_provider = "linux"

    def translate(self, inputs):
        operations = []
        for name, bridge in inputs.own["bridges"].items():
            provider = bridge.get("provider", self.default_provider)
            operations.append({"action": "add-bridge", "name": name, "provider": provider})
            operations += [{"action": "add-port", "bridge": name, "name": port} for port in bridge["ports"]]
        return {"operations": operations}
