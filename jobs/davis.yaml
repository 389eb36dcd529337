# Semi-supervised DAVIS. Each run writes the folder <out>/<name>.
out: s3://my-bucket/scores/davis
runs:
  - name: davis16
    benchmark: davis16
    truth: s3://my-bucket/truth/DAVIS-2016
    pred: s3://my-bucket/predictions/my-model/davis16.zip
  - name: davis17
    benchmark: davis17
    split: val
    truth: s3://my-bucket/truth/DAVIS-2017-trainval-480p.zip
    pred:
      baseline: s3://my-bucket/predictions/baseline/davis17.zip
      my-model: s3://my-bucket/predictions/my-model/davis17.zip
