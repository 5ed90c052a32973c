# One code server for both the UI and the daemon, so that the UI can cancel the daemon's runs.
load_from:
  - grpc_server:
      host: { env: DAGSTER_CODE_HOST }
      port: { env: DAGSTER_CODE_PORT }
      location_name: plg_crawler_assets
