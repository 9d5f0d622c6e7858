# @package architecture
# Words heard and words spoken have separate maps, so a word can be repeated without its meaning.
maps:
  semantic: meaning
  L: sounds
  L_heard: sounds
pathways:
  production: semantic -> L
  comprehension: L_heard -> semantic
  translation: K_heard -> L
  heard_to_spoken: L_heard -> L
learning:
  speech: [semantic, L, L_heard]
tasks:
  naming: semantic -> L
  comprehension: L_heard -> semantic
  translation: K_heard -> L
  repetition: L_heard -> L
