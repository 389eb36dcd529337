# Ref-AVS: seen, unseen and null in one run, reported apart.
out: s3://my-bucket/scores/ref-avs
runs:
  - name: test
    benchmark: ref-avs
    truth: s3://my-bucket/truth/REFAVS
    pred:
      - baseline=s3://my-bucket/predictions/baseline/ref-avs.zip
      - my-model=s3://my-bucket/predictions/my-model/ref-avs.zip
