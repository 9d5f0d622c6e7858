# @package architecture
# The network of Kiran et al. (2013): a map of meanings, and a map of sounds for each language.
maps:
  semantic: meaning
  L: sounds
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
