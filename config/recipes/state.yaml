# The baseline, which is given the objects' true poses. docs/learning.md lists the keys.
observes: state
