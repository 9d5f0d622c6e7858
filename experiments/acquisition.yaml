# How does a bilingual speaker's lexicon grow, and how is it laid out?
# python -m simlab experiment=acquisition
defaults:
  - architecture: kiran2013
  - dislex: kiran2013
  - speaker: early

study: acquisition
