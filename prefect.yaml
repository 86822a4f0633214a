# From the project's folder: prefect deploy --all
name: lodeflow
pull: []  # the flow comes from the installed package

deployments:
  - name: nightly
    entrypoint: lodeflow.flows.pipeline.pipeline
    parameters:
      project: "{{ $PWD }}"
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    work_pool:
      name: lodeflow
