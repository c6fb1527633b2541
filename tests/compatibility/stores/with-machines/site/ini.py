from moorage.translators import Ini


class Config(Ini):
    def sections(self, inputs):
        return {"app": {"workers": inputs.own["workers"], "dsn": inputs.own["dsn"]}}
