"""A run's steps by stage, while it goes on and afterwards."""

from moorage.server.api.results import Page, Step
from moorage.server.background.runs import events_of, is_live, runs, shown_run
from moorage.server.console import results, stages
from moorage.server.console.status_routes import Staged
from moorage.server.web.paging import Paged, page
from moorage.server.web.routes import READERS, Call, route
from moorage.site.workspace import Json


def _so_far(call: Call) -> tuple[Json, Json]:
    """The run, and its result, or what of one is known so far."""
    run = runs(call.runtime.store).get(call.path["id"])
    if run["result"]:
        return run, {"steps": [], "waiting": [], "warnings": []} | run["result"].load()
    plan = run["plan"].load() if run["plan"] else {"steps": [], "warnings": []}
    return run, plan | stages.so_far(plan["steps"], events_of(run, 0, run["events"]), live=is_live(run))


@route("GET", "/v1/runs/{id}/stages", READERS, gives=results.RunStages)
def get_stages(call: Call) -> Json:
    """A run, with how many of its steps are in each stage now, on how many hosts."""
    run, result = _so_far(call)
    shown, steps = shown_run(run), result["steps"]
    shown["summary"] = shown["summary"] and {key: it for key, it in shown["summary"].items() if type(it) is not list}
    hosts = len({step["host"] for step in steps if step["state"] != "failed"})
    figures = {"run": shown, "steps": stages.counts(steps), "hosts": hosts}
    return figures | stages.remarks(result["waiting"], result["warnings"])


@route("GET", "/v1/runs/{id}/stages/steps", READERS, query=Staged, gives=Page[Step])
def list_staged_steps(call: Call) -> Json:
    """Those of some stages, by host."""
    return page(stages.by_host(_so_far(call)[1]["steps"], call.query.stage.split(",")), call.query)


@route("GET", "/v1/runs/{id}/stages/targets", READERS, query=Paged, gives=Page[results.Target])
def list_targets(call: Call) -> Json:
    """What its steps that have not run would destroy."""
    return page(stages.targets(_so_far(call)[1]["steps"]), call.query)
