# The tables of a paper on audio-visual segmentation.
out: s3://my-bucket/scores/sound
runs:
  - name: s4
    benchmark: avsbench-s4
    truth: s3://my-bucket/truth/AVSBench
    pred: s3://my-bucket/predictions/{model}/s4.zip
  - name: ms3
    benchmark: avsbench-ms3
    truth: s3://my-bucket/truth/AVSBench
    pred: s3://my-bucket/predictions/{model}/ms3.zip
  - name: ref-avs
    benchmark: ref-avs
    truth: s3://my-bucket/truth/REFAVS
    pred: s3://my-bucket/predictions/{model}/ref-avs.zip
