# The config of the API and the Temporal worker in docker-compose.yml. Its core simulates; name a real one here.
temporalUi: http://127.0.0.1:8233
cores:
  sandbox: { type: http, url: 'http://sandbox:9000', features: [concurrent-groups, logs] }
