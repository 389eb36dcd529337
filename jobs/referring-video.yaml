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
