"""The site's translator."""

from moorage.translators import Ini


class Layout(Ini):
    version = "1"
    accepts = {"self": ["*"]}  # noqa: RUF012

    def sections(self, inputs):
        return {"pool": {"size": 2 * inputs.own["workers"], "rack": inputs.own["rack"]}}
