# The tables of a paper on video instance segmentation. YouTube-VIS and OVIS need a truth file with annotations.
out: s3://my-bucket/scores/instances
runs:
  - name: ytvis
    benchmark: ytvis
    truth: s3://my-bucket/truth/ytvis-held-out.json
    pred: s3://my-bucket/predictions/{model}/ytvis/results.json
  - name: ovis
    benchmark: ovis
    truth: s3://my-bucket/truth/ovis-held-out.json
    pred: s3://my-bucket/predictions/{model}/ovis/results.json
  - name: saco-sav
    benchmark: saco-veval
    truth: s3://my-bucket/truth/saco_veval_sav_test.json
    pred: s3://my-bucket/predictions/{model}/saco_veval_sav_test.json
  - name: saco-yt1b
    benchmark: saco-veval
    truth: s3://my-bucket/truth/saco_veval_yt1b_test.json
    pred: s3://my-bucket/predictions/{model}/saco_veval_yt1b_test.json
  - name: saco-smartglasses
    benchmark: saco-veval
    truth: s3://my-bucket/truth/saco_veval_smartglasses_test.json
    pred: s3://my-bucket/predictions/{model}/saco_veval_smartglasses_test.json
