"""The names of steps that other code looks for. A daemon's step bears the daemon's name."""

from moorage.engine.protocol import Step


def osd_on(path: str) -> str:
    return f"osd on {path}"


def makes_osd(step: Step) -> bool:
    return step.name.startswith(osd_on(""))


def zap(path: str) -> str:
    return f"zap {path}"


def host(name: str) -> str:
    return f"host {name}"


def location(name: str) -> str:
    return f"location of {name}"


def release(name: str) -> str:
    return f"release {name}"
