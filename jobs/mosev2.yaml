# MOSEv2. The public valid split has only first frames, so this scores videos held out of train.
out: s3://my-bucket/scores/mosev2
runs:
  - name: held-out
    benchmark: mosev2
    split: train
    videos: s3://my-bucket/lists/mosev2-held-out.txt
    truth: s3://my-bucket/truth/MOSEv2
    pred: s3://my-bucket/predictions/{model}/mosev2.zip
