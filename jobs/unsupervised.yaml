# Up to 20 proposals a video, assigned to the true objects.
out: s3://my-bucket/scores/unsupervised
runs:
  - name: davis17
    benchmark: davis17-unsupervised
    truth: s3://my-bucket/truth/DAVIS-2017-Unsupervised-trainval-480p.zip
    pred: s3://my-bucket/predictions/{model}/davis17-proposals.zip
  - name: mosev2
    benchmark: mosev2-unsupervised
    split: train
    videos: s3://my-bucket/lists/mosev2-held-out.txt
    truth: s3://my-bucket/truth/MOSEv2
    pred: s3://my-bucket/predictions/{model}/mosev2-proposals.zip
