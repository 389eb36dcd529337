# PhraseCut. The subsets by word lists need `vocabulary`; the others do not.
out: s3://my-bucket/scores/phrasecut
runs:
  - name: test
    benchmark: phrasecut
    split: test
    truth: s3://my-bucket/truth/VGPhraseCut_v0
    vocabulary: s3://my-bucket/lists/phrasecut-vocabulary.json
    pred: s3://my-bucket/predictions/{model}/phrasecut.zip
