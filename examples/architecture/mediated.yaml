# @package architecture
# An architecture of your own: translation word to word, beside translation through meaning.
# From the folder that holds architecture/:
#   python -m simlab -m --config-dir . hydra/launcher=local experiment=lesion_sweep \
#     architecture=kiran2013,mediated
maps:
  semantic: meaning
  L: sounds
sizes:
  semantic: [36, 48]
pathways:
  production: semantic -> L
  comprehension: L -> semantic
  translation: K -> L
learning:
  speech: [semantic, L]
tasks:
  naming: semantic -> L
  comprehension: L -> semantic
  translation: K -> L
  mediated_translation: K -> semantic -> L
