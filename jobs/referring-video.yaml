# Referring video segmentation, from PNG masks or from one JSON file of RLE.
out: s3://my-bucket/scores/referring-video
runs:
  - name: ref-davis17
    benchmark: ref-davis17
    truth: s3://my-bucket/truth/ref-davis
    pred: s3://my-bucket/predictions/{model}/ref-davis17.zip
  - name: ref-davis17-expressions
    benchmark: ref-davis17-expressions
    truth: s3://my-bucket/truth/ref-davis
    pred: s3://my-bucket/predictions/{model}/ref-davis17-expressions.zip
  - name: ref-ytvos
    benchmark: ref-ytvos
    split: valid
    truth: s3://my-bucket/truth/ref-youtube-vos
    pred: s3://my-bucket/predictions/{model}/ref-ytvos.zip
  - name: mevis
    benchmark: mevis
    split: valid_u
    truth: s3://my-bucket/truth/MeViS
    pred: s3://my-bucket/predictions/{model}/mevis/results.json
  - name: revos
    benchmark: revos
    truth: s3://my-bucket/truth/ReVOS
    pred: s3://my-bucket/predictions/{model}/revos/results.json
  - name: mevisv2
    benchmark: mevisv2
    split: valid_u
    truth: s3://my-bucket/truth/MeViSv2
    pred: s3://my-bucket/predictions/{model}/mevisv2/results.json
  - name: long-rvos
    benchmark: long-rvos
    truth: s3://my-bucket/truth/Long-RVOS
    pred: s3://my-bucket/predictions/{model}/long-rvos.zip
