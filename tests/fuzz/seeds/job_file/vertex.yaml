displayName: seed
labels: {team: vision}
jobSpec:
  scheduling: {timeout: 3600s, strategy: SPOT}
  baseOutputDirectory: {outputUriPrefix: gs://bucket/run}
  workerPoolSpecs:
    - &pool
      machineSpec: {machineType: n1-standard-8, acceleratorType: NVIDIA_TESLA_T4, acceleratorCount: 1}
      diskSpec: {bootDiskType: pd-ssd, bootDiskSizeGb: 200}
      containerSpec:
        imageUri: us-docker.pkg.dev/p/r/trainer:1
        command: [python, train.py]
        env: [{name: MODE, value: "$(A)"}]
    - <<: *pool
      replicaCount: 2
