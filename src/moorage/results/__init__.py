"""What `Site`, `RemoteSite`, `--json` and the API give. Each topic has a module, so that a command imports little."""

from typing import Annotated, Any

from msgspec import Meta

Time = Annotated[str, Meta(extra_json_schema={"format": "date-time"})]
Value = Annotated[Any, Meta(description='A masked secret is "<secret>", and what is pending {"pending": PRODUCER}')]
View = dict[str, Value]
