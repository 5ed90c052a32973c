"""The bundled crawler: a server for docs/plg-api.yaml that really fetches and parses pages."""
