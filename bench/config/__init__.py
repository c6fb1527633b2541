"""The configuration store and its server, beside reclass-rs and bare Starlette."""
