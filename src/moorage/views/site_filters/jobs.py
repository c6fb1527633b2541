"""What the process for translators is asked about a site's filters."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from moorage.views.language.scope import LinkError, plain
from moorage.views.site_filters.importing import plugins_of, raised
from moorage.views.site_filters.model import FilterCode
from moorage.views.translating.jobs import CPU_SECONDS, OutOfTime, limited, overrun
from moorage.views.translating.messages import Job, Path


@dataclass
class Describe(Job):
    """Gives the code with the names that it defines."""

    code: FilterCode

    def run(self, ask: Callable[[Path], Any]) -> FilterCode:
        filters, tests = plugins_of(self.code)
        contextual = [name for name, each in (*filters.items(), *tests.items()) if hasattr(each, "jinja_pass_arg")]
        return replace(self.code, filters=tuple(filters), tests=tuple(tests), contextual=tuple(contextual))


@dataclass
class Call(Job):
    """One call of a filter or a test, for a link. Gives its result, and the CPU time that it took."""

    code: FilterCode
    kind: str
    name: str
    args: list[Any]
    kwargs: dict[str, Any]

    def run(self, ask: Callable[[Path], Any]) -> Any:
        plugins = plugins_of(self.code)
        function = (plugins.filters if self.kind == "filter" else plugins.tests)[self.name]
        started = time.process_time()
        try:
            with limited(CPU_SECONDS):
                result = function(*self.args, **self.kwargs)
                result = plain(list(result) if isinstance(result, Iterator) else result)
                return result, time.process_time() - started
        except (OutOfTime, MemoryError) as error:
            raise overrun(error) from None
        except LinkError:
            raise
        except (Exception, SystemExit) as error:
            message = f"the {self.kind} '{self.name}' {raised(error, self.code)}"
            raise LinkError(message, "check what it is given") from None
