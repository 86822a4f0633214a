# From the project's folder: prefect deploy --all
name: lodeflow
pull: []  # the flows come from the installed package

definitions:
  project: &project
    parameters:
      project: "{{ $PWD }}"
    work_pool:
      name: lodeflow

deployments:
  - name: nightly
    entrypoint: lodeflow.flows.pipeline.pipeline
    <<: *project
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}

  - name: ingest
    entrypoint: lodeflow.flows.pipeline.ingest
    <<: *project

  - name: score
    entrypoint: lodeflow.flows.pipeline.score
    <<: *project

  - name: housekeeping
    entrypoint: lodeflow.flows.housekeeping.housekeeping
    <<: *project
    schedules:
      - {cron: "0 5 * * 0", timezone: UTC}
