# @package architecture
# The paper's network, with connections among the units of each map.
maps:
  semantic: meaning
  L: sounds
pathways:
  production: semantic -> L
  comprehension: L -> semantic
  translation: K -> L
  semantic_lateral: semantic -> semantic
  sound_lateral: L -> L
learning:
  speech: [semantic, L]
tasks:
  naming: semantic -> L
  comprehension: L -> semantic
  translation: K -> L
