# @package architecture
# Each language has a map of spellings. Words are read and spelt directly and through meaning.
maps:
  semantic: meaning
  L: sounds
  L_spelling: spellings
pathways:
  production: semantic -> L
  comprehension: L -> semantic
  translation: K -> L
  spelling_to_sound: L_spelling -> L
  spelling_to_meaning: L_spelling -> semantic
  sound_to_spelling: L -> L_spelling
  meaning_to_spelling: semantic -> L_spelling
learning:
  speech: [semantic, L]
  print: [semantic, L, L_spelling]
starts:
  print: 120  # six years
tasks:
  naming: semantic -> L
  comprehension: L -> semantic
  translation: K -> L
  reading: [L_spelling -> L, L_spelling -> semantic -> L]
  spelling: [L -> L_spelling, L -> semantic -> L_spelling]
