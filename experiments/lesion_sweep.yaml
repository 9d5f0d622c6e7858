# How do naming, comprehension and translation fail as damage grows?
# python -m simlab experiment=lesion_sweep
defaults:
  - architecture: kiran2013
  - dislex: kiran2013
  - speaker: early
  - lesion: all

study: lesion_sweep
