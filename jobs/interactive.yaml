# Rounds of correction. Each model's zip holds start_<s>/round_<k>/<video>/<frame>.png and timings.csv.
out: s3://my-bucket/scores/interactive
runs:
  - name: davis17
    benchmark: davis17-interactive
    truth: s3://my-bucket/truth/DAVIS-2017-trainval-480p.zip
    pred: s3://my-bucket/predictions/{model}/davis17-rounds.zip
  - name: mosev2
    benchmark: mosev2-interactive
    split: train
    videos: s3://my-bucket/lists/mosev2-held-out.txt
    truth: s3://my-bucket/truth/MOSEv2
    pred: s3://my-bucket/predictions/{model}/mosev2-rounds.zip
