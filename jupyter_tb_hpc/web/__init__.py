"""The REST API, the proxy and the status pages: the only place that knows HTTP."""
